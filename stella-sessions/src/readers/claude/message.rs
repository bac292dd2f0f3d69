//! The `message` of a record, and its blocks.

use std::borrow::Cow;

use super::usage::WireUsage;
use crate::records::scan::{Raw, Scanner, Walk};

/// A message in the form of the provider's API.
#[derive(Debug, Default)]
pub(super) struct Message<'a> {
    pub whole: Raw<'a>,
    pub id: Raw<'a>,
    pub role: Raw<'a>,
    pub model: Raw<'a>,
    pub stop_reason: Raw<'a>,
    pub diagnostics: Raw<'a>,
    pub has_parts: bool,
    pub usage: Option<WireUsage<'a>>,
    pub blocks: Vec<Block<'a>>,
}

impl<'a> Message<'a> {
    pub fn read(&mut self, scanner: &mut Scanner<'a>) -> Walk {
        self.whole = scanner.spanned(|scanner| scanner.object(|key, at| self.member(key, at)))?;
        Ok(())
    }

    #[inline(always)]
    fn member(&mut self, key: &[u8], scanner: &mut Scanner<'a>) -> Walk {
        match key {
            b"content" => self.blocks = Block::read_all(scanner)?,
            b"usage" => self.usage = Some(WireUsage::read(scanner)?.unwrap_or_default()),
            b"id" => self.id = scanner.value()?,
            b"role" => self.role = scanner.value()?,
            b"model" => self.model = scanner.value()?,
            b"stop_reason" => self.stop_reason = scanner.value()?,
            b"diagnostics" => self.diagnostics = scanner.value()?,
            b"parts" => self.has_parts = scanner.skip().map(|()| true)?,
            _ => scanner.skip()?,
        }
        Ok(())
    }

    /// The size of the prompt that it answers, or 0 if that is unknown.
    pub fn input_tokens(&self) -> u64 {
        self.usage.as_ref().and_then(WireUsage::tokens).map_or(0, |usage| usage.input_tokens)
    }

    pub fn tool_results(&self) -> impl Iterator<Item = &Block<'a>> {
        self.blocks.iter().filter(|block| block.is_tool_result())
    }
}

/// One block of a message's content, or of a tool's result.
#[derive(Debug, Default)]
pub(super) struct Block<'a> {
    pub whole: Raw<'a>,
    pub kind: &'a [u8],
    /// Its prose or its reasoning.
    pub text: Raw<'a>,
    /// The id of the tool call that it is, or that it answers.
    pub tool_id: Raw<'a>,
    pub name: Raw<'a>,
    /// A tool call's input, or a result's content.
    pub body: Raw<'a>,
    pub is_error: bool,
}

impl<'a> Block<'a> {
    /// The blocks of some `content`. A string is one block of text.
    pub fn all(content: Raw<'a>) -> Vec<Self> {
        Self::read_all(&mut Scanner::new(content.bytes())).unwrap_or_default()
    }

    fn read_all(scanner: &mut Scanner<'a>) -> Walk<Vec<Self>> {
        if scanner.peek() == Some(b'"') {
            return Ok(vec![Self { kind: b"text", text: scanner.value()?, ..Self::default() }]);
        }
        let mut blocks = Vec::new();
        scanner.array(|scanner| Self::read(scanner).map(|block| blocks.push(block)))?;
        Ok(blocks)
    }

    fn read(scanner: &mut Scanner<'a>) -> Walk<Self> {
        let mut block = Self::default();
        block.whole = scanner.spanned(|scanner| {
            scanner.object(|key, scanner| scanner.value().map(|value| block.member(key, value)))
        })?;
        Ok(block)
    }

    #[inline(always)]
    fn member(&mut self, key: &[u8], value: Raw<'a>) {
        match key {
            b"type" => self.kind = value.word(),
            b"text" | b"thinking" => self.text = value,
            b"id" | b"tool_use_id" => self.tool_id = value,
            b"name" | b"tool_name" => self.name = value,
            b"input" | b"content" => self.body = value,
            b"is_error" => self.is_error = value.is_true(),
            _ => {}
        }
    }

    /// Tools that run on the provider's side have such types as `server_tool_use`.
    pub fn is_tool_use(&self) -> bool {
        self.kind.ends_with(b"tool_use")
    }

    pub fn is_tool_result(&self) -> bool {
        self.kind.ends_with(b"tool_result")
    }

    pub fn is_thinking(&self) -> bool {
        self.kind.ends_with(b"thinking")
    }

    /// Its text, or else its type in square brackets.
    pub fn prose(&self) -> Cow<'a, str> {
        self.text.text().unwrap_or_else(|| {
            let kind = String::from_utf8_lossy(self.kind);
            match self.name.text() {
                Some(name) => format!("[{kind} {name}]").into(),
                None => format!("[{kind}]").into(),
            }
        })
    }
}

/// The prose of `blocks`, each on a line of its own.
pub(super) fn prose<'a: 'b, 'b>(blocks: impl IntoIterator<Item = &'b Block<'a>>) -> Cow<'a, str> {
    let texts = blocks.into_iter().map(Block::prose);
    texts.reduce(|all, more| (all.into_owned() + "\n" + &more).into()).unwrap_or_default()
}
