//! An execution's records as they are stored, for a search to pass over quickly.

use super::super::payload::Payload;
use super::super::tables;
use super::READ;
use crate::reader::sqlite::Transaction;
use crate::records::json;

/// Whether `test` holds for something that a walk of this execution would read.
pub(crate) fn any_raw(
    store: &Transaction<'_>,
    execution: i64,
    test: &mut dyn FnMut(&[u8]) -> bool,
) -> bool {
    // Reasoning is stored in pieces, which can split a word.
    let mut reasoning = String::new();
    let in_events = store.search(&tables::SAID, &[execution.into()], |[name, payload]| {
        let (name, bytes) = (name.bytes()?, payload.bytes()?);
        READ.iter().find(|read| read.as_bytes() == name)?;
        if name == b"reasoning" {
            reasoning.push_str(&json::parse::<Payload<'_>>(bytes, &mut Vec::new()).ok()?.text());
        }
        test(bytes).then_some(())
    });
    let in_rows = |test: &mut dyn FnMut(&[u8]) -> bool| {
        store.search(&tables::TOOL_TEXTS, &[execution.into()], |texts| {
            texts.iter().filter_map(|text| text.bytes()).any(&mut *test).then_some(())
        })
    };
    in_events.is_some()
        || !reasoning.is_empty() && test(reasoning.as_bytes())
        || in_rows(test).is_some()
}
