//! The tags that agents put around text that they add to a conversation.

/// `<name attributes>inner</name>` at the start of a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Element<'a> {
    pub name: &'a str,
    pub attributes: &'a str,
    pub inner: &'a str,
    /// The text after it; `None` if it is not closed, and so `inner` is all the rest.
    pub rest: Option<&'a str>,
}

impl<'a> Element<'a> {
    /// The element that `text` opens with, after any white space.
    pub fn opening(text: &'a str) -> Option<Self> {
        let (tag, body) = text.trim_start().strip_prefix('<')?.split_once('>')?;
        let (name, attributes) = tag.split_once(char::is_whitespace).unwrap_or((tag, ""));
        let is_name = name.starts_with(|first: char| first.is_ascii_alphabetic())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        if !is_name {
            return None;
        }
        let (inner, rest) = body.split_once(&format!("</{name}>")).unzip();
        Some(Self { name, attributes, inner: inner.unwrap_or(body).trim(), rest })
    }
}
