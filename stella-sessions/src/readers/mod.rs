//! One folder for each agent. Nothing outside a folder knows its format.

#[cfg(feature = "astra")]
mod astra;
#[cfg(feature = "claude")]
mod claude;
#[cfg(feature = "cline")]
mod cline;
#[cfg(feature = "codex")]
mod codex;
#[cfg(feature = "continue")]
mod continue_dev;
#[cfg(feature = "copilot")]
mod copilot;
#[cfg(feature = "cursor")]
mod cursor;
#[cfg(feature = "droid")]
mod droid;
#[cfg(any(
    feature = "cursor",
    feature = "kiro",
    feature = "roo",
    feature = "vscode",
    feature = "windsurf"
))]
mod editors;
#[cfg(any(feature = "cursor", feature = "opencode", feature = "roo"))]
mod families;
#[cfg(feature = "gemini")]
mod gemini;
#[cfg(feature = "kilo")]
mod kilo;
#[cfg(feature = "kiro")]
mod kiro;
#[cfg(feature = "omp")]
mod omp;
#[cfg(feature = "openclaw")]
mod openclaw;
#[cfg(feature = "opencode")]
mod opencode;
#[cfg(any(feature = "cline", feature = "copilot", feature = "cursor", feature = "vscode"))]
mod patches;
#[cfg(feature = "pi")]
mod pi;
#[cfg(feature = "qwen")]
mod qwen;
#[cfg(feature = "roo")]
mod roo;
#[cfg(feature = "stella")]
mod stella;
#[cfg(feature = "vscode")]
mod vscode;
#[cfg(feature = "windsurf")]
mod windsurf;

use std::sync::Arc;

use crate::reader::Reader;

/// The reader of every agent that this build has.
pub(crate) fn built_in() -> Vec<Arc<dyn Reader>> {
    vec![
        #[cfg(feature = "stella")]
        Arc::new(stella::StellaReader),
        #[cfg(feature = "claude")]
        Arc::new(claude::ClaudeReader),
        #[cfg(feature = "codex")]
        Arc::new(codex::CodexReader),
        #[cfg(feature = "gemini")]
        Arc::new(gemini::GeminiReader),
        #[cfg(feature = "astra")]
        Arc::new(astra::AstraReader),
        #[cfg(feature = "pi")]
        Arc::new(pi::PiReader),
        #[cfg(feature = "omp")]
        Arc::new(omp::OmpReader),
        #[cfg(feature = "openclaw")]
        Arc::new(openclaw::OpenClawReader),
        #[cfg(feature = "opencode")]
        Arc::new(opencode::READER),
        #[cfg(feature = "kilo")]
        Arc::new(kilo::KiloReader),
        #[cfg(feature = "qwen")]
        Arc::new(qwen::QwenReader),
        #[cfg(feature = "copilot")]
        Arc::new(copilot::CopilotReader),
        #[cfg(feature = "cline")]
        Arc::new(cline::ClineReader),
        #[cfg(feature = "continue")]
        Arc::new(continue_dev::ContinueReader),
        #[cfg(feature = "droid")]
        Arc::new(droid::DroidReader),
        #[cfg(feature = "roo")]
        Arc::new(roo::RooReader),
        #[cfg(feature = "cursor")]
        Arc::new(cursor::CursorReader),
        #[cfg(feature = "kiro")]
        Arc::new(kiro::KiroReader),
        #[cfg(feature = "vscode")]
        Arc::new(vscode::VsCodeReader),
        #[cfg(feature = "windsurf")]
        Arc::new(windsurf::WindsurfReader),
    ]
}
