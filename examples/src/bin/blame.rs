//! Prints each line of a file beside the turn that wrote it, whichever agent's that was.
//!
//! ```sh
//! cargo run -p inspect-examples --bin blame -- examples/home examples/home/shop cart.py
//! ```

use std::error::Error;

use stella_journal::blame::Blamer;
use stella_journal::history::Loader;
use stella_sessions::{Catalog, Environment};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [home, folder, path] = &arguments[..] else {
        return Err("usage: blame HOME WORKSPACE PATH".into());
    };
    let environment = Environment::at(home).with_folder(folder.as_ref());
    let (workspace, found) = Catalog::new(environment.clone()).discover_around(folder.as_ref());
    let loader = Loader::new(&environment).with_workspace(&workspace);
    let tree = loader.work_tree_around(workspace.root());
    let path = tree.resolve(workspace.start(), path)?;

    for line in Blamer::new(&loader, &found.sessions).blame(&tree, &path)?.lines() {
        let turn = line.writer.map_or("-".into(), |writer| writer.address.to_string());
        println!("{turn}\t{}", String::from_utf8_lossy(line.text));
    }
    loader.take_problems().iter().for_each(|problem| eprintln!("{problem}"));
    Ok(())
}
