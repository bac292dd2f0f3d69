//! The table that is compiled in. It has one model a line, and a line is parsed when a call first
//! names its model, so a short command does not pay for a thousand models.

use std::sync::{LazyLock, OnceLock};

use foldhash::HashMap;
use serde::Deserialize;

use super::rates::ModelPrice;
use super::table;

const TABLE: &str = include_str!("../../data/prices.json");

/// A model's rates as written, and as parsed.
type Line = (&'static str, OnceLock<Option<Box<ModelPrice>>>);

static MODELS: LazyLock<HashMap<&str, Line>> = LazyLock::new(|| {
    let lines = TABLE.lines().filter_map(|line| {
        let (name, rates) = line.strip_prefix("  \"")?.split_once('"')?;
        Some((name, (rates.trim_matches([':', ' ', ',']), OnceLock::new())))
    });
    lines.collect()
});

/// What the table says of itself, on its first line.
#[derive(Default, Deserialize)]
pub(super) struct Head {
    pub date: Option<String>,
    pub source: Option<String>,
}

pub(super) fn head() -> Head {
    let first = TABLE.lines().next().unwrap_or_default();
    serde_json::from_str(&format!("{first}}}}}")).unwrap_or_default()
}

pub(super) fn get(name: &str) -> Option<&'static ModelPrice> {
    let (rates, parsed) = MODELS.get(name)?;
    parsed.get_or_init(|| table::price(rates).ok()?.map(Box::new)).as_deref()
}

#[cfg(test)]
mod tests {
    use super::super::Table;
    use super::*;

    #[test]
    fn line_by_line_it_reads_as_it_does_whole() {
        let whole = table::parse(TABLE).unwrap();
        let [Table::Given(models)] = &whole.tables[..] else { panic!("not one table") };
        assert_eq!(models.len(), MODELS.len());
        for (name, price) in models {
            assert_eq!(get(name), price.as_ref(), "{name}");
        }
        assert!(whole.date.is_some() && head().date == whole.date);
    }
}
