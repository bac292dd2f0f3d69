//! A diff that takes no notice of some white space.

use super::side::Side;
use super::{Change, Placement, Script, Span, hunks, script};
use crate::diff::{Diff, Op};
use crate::options::{DiffOptions, Whitespace};
use crate::scan;
use crate::text::Text;

pub(super) fn diff<'a, T: Text + ?Sized>(
    old: &'a T,
    new: &'a T,
    options: &DiffOptions,
) -> Diff<'a, T> {
    let [(old_bare, old_starts), (new_bare, new_starts)] =
        [old, new].map(|it| bare(it.as_ref(), options.whitespace));
    let found = script(&old_bare, &new_bare, Placement::ByIndent, options.budget);
    let within = |starts: &[usize], span: Span| Span {
        start: starts[span.line],
        end: starts[span.line_after()],
        ..span
    };
    let changes = found.changes.iter().map(|change| Change {
        old: within(&old_starts, change.old),
        new: within(&new_starts, change.new),
    });
    let side = |text| Side { text, lines_before: 0, bytes_before: 0, starts: Vec::new() };
    let (changes, minimal) = (changes.collect(), found.minimal);
    let script = Script { changes, minimal, old: side(old.as_ref()), new: side(new.as_ref()) };
    let mut hunks = hunks::build(old, new, &script, options);
    for hunk in &mut hunks {
        // As in git, an unchanged line is shown as the new side has it.
        let on_new_side = hunk.lines.iter_mut().filter(|line| line.op != Op::Remove);
        for (line, number) in on_new_side.zip(hunk.new_start..) {
            line.text = &new[new_starts[number - 1]..new_starts[number]];
        }
    }
    script.into_diff(hunks)
}

/// `text` with only the white space that counts and an LF after each line, and where its lines
/// start and it ends.
fn bare(text: &[u8], whitespace: Whitespace) -> (Vec<u8>, Vec<usize>) {
    let (mut bare, mut starts, mut end) = (Vec::with_capacity(text.len() + 1), vec![0], 0);
    for line in scan::lines(text) {
        match whitespace {
            Whitespace::Exact => bare.extend(line.strip_suffix(b"\n").unwrap_or(line)),
            Whitespace::IgnoreLineEnding => {
                bare.extend(
                    line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line),
                );
            }
            Whitespace::IgnoreTrailing => bare.extend(trim_end(line)),
            Whitespace::IgnoreAmount => {
                let runs = trim_end(line).chunk_by(|a, b| is_space(a) && is_space(b));
                bare.extend(runs.map(|run| if is_space(&run[0]) { b' ' } else { run[0] }));
            }
            Whitespace::IgnoreAll => bare.extend(line.iter().filter(|byte| !is_space(byte))),
        }
        bare.push(b'\n');
        end += line.len();
        starts.push(end);
    }
    (bare, starts)
}

/// Unlike `is_ascii_whitespace`, git leaves out the form feed.
fn is_space(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

pub(super) fn trim_end(text: &[u8]) -> &[u8] {
    &text[..text.iter().rposition(|byte| !is_space(byte)).map_or(0, |last| last + 1)]
}
