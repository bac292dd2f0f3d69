//! A diff that takes no notice of white space.

use super::side::Side;
use super::{Change, Script, Span, hunks, script};
use crate::diff::{Diff, Op};
use crate::text::Text;

pub(crate) fn diff<'a, T: Text + ?Sized>(old: &'a T, new: &'a T, context: usize) -> Diff<'a, T> {
    let [(old_bare, old_starts), (new_bare, new_starts)] = [old, new].map(|it| bare(it.as_ref()));
    let found = script(&old_bare, &new_bare);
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
    let mut hunks = hunks::build(old, new, &script, context);
    for hunk in &mut hunks {
        // As in git, an unchanged line is shown as the new side has it.
        let on_new_side = hunk.lines.iter_mut().filter(|line| line.op != Op::Remove);
        for (line, number) in on_new_side.zip(hunk.new_start..) {
            line.text = &new[new_starts[number - 1]..new_starts[number]];
        }
    }
    script.into_diff(hunks)
}

/// `text` with no white space but an LF after each line, and where its lines start and it ends.
fn bare(text: &[u8]) -> (Vec<u8>, Vec<usize>) {
    let (mut bare, mut starts, mut end) = (Vec::with_capacity(text.len() + 1), vec![0], 0);
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        bare.extend(line.iter().filter(|byte| !matches!(byte, b' ' | b'\t' | b'\r' | b'\n')));
        bare.push(b'\n');
        end += line.len();
        starts.push(end);
    }
    (bare, starts)
}
