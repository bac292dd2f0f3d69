//! Each differ, from two strings to unified text with three lines of context.

use imara_diff::{Algorithm, BasicLineDiffPrinter, InternedInput, UnifiedDiffConfig};

pub type Differ = fn(&str, &str) -> String;

pub fn ours(old: &str, new: &str) -> String {
    stella_diff::unified_diff(old, new, 3).to_string()
}

pub fn imara_histogram(old: &str, new: &str) -> String {
    imara(Algorithm::Histogram, old, new)
}

pub fn imara_myers(old: &str, new: &str) -> String {
    imara(Algorithm::Myers, old, new)
}

fn imara(algorithm: Algorithm, old: &str, new: &str) -> String {
    let input = InternedInput::new(old, new);
    let mut diff = imara_diff::Diff::compute(algorithm, &input);
    diff.postprocess_lines(&input);
    diff.unified_diff(&BasicLineDiffPrinter(&input.interner), UnifiedDiffConfig::default(), &input)
        .to_string()
}

pub fn similar(old: &str, new: &str) -> String {
    similar::TextDiff::from_lines(old, new).unified_diff().to_string()
}
