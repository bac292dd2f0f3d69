//! Making recorded text safe to show.

use std::borrow::Cow;
use std::fmt::Write;

/// Whether a terminal would act on `c`, or reorder text around it, rather than show it.
pub fn is_active(c: char) -> bool {
    let reorders = matches!(
        c,
        '\u{061C}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}'
    );
    reorders || c.is_control()
}

/// Whether `text` is all printable ASCII, each byte of which takes one column.
pub fn is_plain(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
}

/// `text` with every control and bidirectional character but the tab made visible.
pub fn visible(text: &str) -> Cow<'_, str> {
    let must_go = |c| c != '\t' && is_active(c);
    if is_plain(text) || !text.contains(must_go) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        match c {
            _ if !must_go(c) => shown.push(c),
            '\x7F' => shown.push('␡'),
            // Unicode has a picture of each ASCII control, in the same order.
            '\0'..' ' => shown.extend(char::from_u32(0x2400 + u32::from(c))),
            _ => drop(write!(shown, "<U+{:04X}>", u32::from(c))),
        }
    }
    Cow::Owned(shown)
}

/// As [`visible`], but line breaks stay.
pub fn visible_lines(text: &str) -> String {
    text.split('\n').map(visible).collect::<Vec<_>>().join("\n")
}

/// `text` for a cell or a heading: on one line, with each run of white space as one space.
pub fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for word in text.split_ascii_whitespace() {
        line.extend([if line.is_empty() { "" } else { " " }, word]);
    }
    if is_plain(&line) { line } else { visible(&line).into_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_and_overrides_are_shown_not_obeyed() {
        let hostile = "\x1b]0;x\x07\ta\r\n\u{9b}2J\u{202E}\x7f";
        assert_eq!(visible(hostile), "␛]0;x␇\ta␍␊<U+009B>2J<U+202E>␡");
    }
}
