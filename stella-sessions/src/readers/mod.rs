//! One folder for each agent. Nothing outside a folder knows its format.

use std::sync::Arc;

use crate::reader::Reader;

/// The reader of every agent that this build has.
pub(crate) fn built_in() -> Vec<Arc<dyn Reader>> {
    vec![
        // stella

        // claude

        // codex

        // gemini

        // astra
    ]
}
