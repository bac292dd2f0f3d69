//! The prices that a question is answered with.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use stella_tendencies::Prices;

use super::Request;
use crate::error::{Error, Result};

/// Many times the size of LiteLLM's whole table.
const MOST_BYTES: u64 = 64 << 20;

/// The option that overrides the embedded prices.
#[derive(Clone, Debug, Default, clap::Args, Deserialize, schemars::JsonSchema)]
#[serde(default)]
pub struct PricesOption {
    /// A JSON file of rates that replace the built-in ones, model by model
    #[arg(long, value_name = "FILE")]
    #[schemars(skip)]
    pub prices: Option<PathBuf>,
}

/// Which prices an answer used.
#[derive(Debug, Serialize)]
pub struct PricesUsed {
    /// The date of the embedded table.
    pub date: Option<String>,
    pub source: Option<String>,
    /// The file that overrode it.
    pub file: Option<String>,
}

impl PricesOption {
    pub fn load(&self, request: &Request<'_>) -> Result<(Prices, PricesUsed)> {
        let embedded = request.prices().clone();
        let used = PricesUsed {
            date: embedded.date().map(String::from),
            source: embedded.source().map(String::from),
            file: self.prices.as_ref().map(|file| file.display().to_string()),
        };
        let Some(file) = &self.prices else { return Ok((embedded, used)) };
        if !request.machine.may_name_files {
            return Err(Error::usage("a file of prices can be named only on the command line"));
        }
        let bad = |why: String| Error::failed(format!("{}: {why}", file.display()));
        let text = read_text(&request.machine.folder.join(file))
            .map_err(|error| bad(format!("cannot read the prices: {error}")))?;
        let given = Prices::parse(&text).map_err(|error| bad(error.to_string()).hint(FORM))?;
        Ok((embedded.overridden_by(given), used))
    }
}

const FORM: &str = r#"give USD per million tokens, as in {"rates": {"MODEL": {"input": 3, "cache_read": 0.3, "cache_write": 3.75, "output": 15}}}, or LiteLLM's table"#;

/// Reads UTF-8, or the UTF-16 that Windows PowerShell writes.
fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(MOST_BYTES).read_to_end(&mut bytes)? as u64 == MOST_BYTES {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let unit = match bytes[..] {
        [0xFF, 0xFE, ..] => u16::from_le_bytes,
        [0xFE, 0xFF, ..] => u16::from_be_bytes,
        _ => return Ok(String::from_utf8_lossy(&bytes).into_owned()),
    };
    let units: Vec<_> = bytes.as_chunks().0.iter().copied().map(unit).collect();
    Ok(String::from_utf16_lossy(&units))
}
