//! Stella's work journal, made by `git fast-import`.

use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, Command, Stdio};

use jiff::Timestamp;

use crate::Result;

pub struct Journal {
    git: Child,
    input: BufWriter<ChildStdin>,
}

impl Journal {
    pub fn create(git_dir: &Path) -> Result<Self> {
        let init = Command::new("git").args(["init", "--quiet", "--bare"]).arg(git_dir).status();
        if !init.map_err(|error| format!("cannot run git: {error}"))?.success() {
            return Err("git init failed".into());
        }
        let mut git = Command::new("git");
        git.env("GIT_DIR", git_dir).args(["fast-import", "--quiet"]).stdin(Stdio::piped());
        let mut git = git.spawn()?;
        let input = BufWriter::new(git.stdin.take().ok_or("git has no input")?);
        Ok(Self { git, input })
    }

    /// Adds a snapshot, in which these files have changed, to a session's history.
    pub fn snapshot<T: AsRef<str>>(
        &mut self,
        session: &str,
        at: Timestamp,
        files: impl IntoIterator<Item = (T, T)>,
    ) -> Result {
        writeln!(self.input, "commit refs/stella/{session}/tree")?;
        writeln!(self.input, "committer stella <stella@localhost> {} +0000", at.as_second())?;
        writeln!(self.input, "data 14\nturn snapshot")?;
        for (path, content) in files {
            let (path, content) = (path.as_ref(), content.as_ref());
            writeln!(self.input, "M 100644 inline {path}\ndata {}\n{content}", content.len())?;
        }
        Ok(())
    }

    pub fn close(mut self) -> Result {
        drop(self.input.into_inner()?);
        if self.git.wait()?.success() { Ok(()) } else { Err("git fast-import failed".into()) }
    }
}
