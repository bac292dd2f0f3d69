//! A file's content together with how far it can be trusted.

use std::sync::Arc;

use stella_diff::MAX_FILE_SIZE;

use super::{Content, endings};
use crate::model::FileText;

/// How far one side of the evidence goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Trust {
    /// Good enough to show, and no more.
    Guess,
    /// Right if a tool did what it usually does.
    Presumed,
    /// Right unless something unrecorded changed the file.
    Carried,
    /// Right.
    Proved,
}

impl Trust {
    /// The trust in something on which the evidence from before and from after agrees.
    fn joint(self, other: Self) -> Self {
        let (less, more) = (self.min(other), self.max(other));
        if less >= Self::Presumed && more >= Self::Carried { Self::Proved } else { more }
    }
}

#[derive(Clone, Debug)]
pub(super) struct State {
    /// `None` if there is no file.
    pub bytes: Option<Arc<[u8]>>,
    /// The trust in everything but the line endings.
    pub text: Trust,
    /// The trust in the line endings.
    pub endings: Trust,
}

impl State {
    pub const ABSENT: Self = Self { bytes: None, text: Trust::Proved, endings: Trust::Proved };

    pub fn proved(content: Content) -> Option<Self> {
        match content {
            Content::Bytes(bytes) => Self::ABSENT.holding(bytes),
            Content::Absent => Some(Self::ABSENT),
            Content::Unknown => None,
        }
    }

    /// What a record's text says by itself.
    pub fn recorded(recorded: &FileText) -> Option<Self> {
        let (FileText::Verbatim(text) | FileText::Folded(text) | FileText::Decoded(text)) =
            recorded;
        let whole = text.is_whole().then_some(text.as_str())?;
        let mut state = Self::ABSENT.holding(whole.as_bytes())?;
        if matches!(recorded, FileText::Folded(_)) && whole.contains('\n') {
            state.endings = Trust::Guess;
        } else if matches!(recorded, FileText::Decoded(_)) {
            state.endings = Trust::Presumed;
        }
        // Decoding leaves these in place of another encoding's bytes.
        Some(if whole.contains(['\0', '\u{fffd}']) {
            state.at_most(Trust::Presumed)
        } else {
            state
        })
    }

    /// The same trust in other bytes, unless they are past the limit.
    pub fn holding(&self, bytes: impl Into<Arc<[u8]>>) -> Option<Self> {
        let bytes = bytes.into();
        (bytes.len() <= MAX_FILE_SIZE).then_some(Self { bytes: Some(bytes), ..*self })
    }

    pub fn at_most(self, trust: Trust) -> Self {
        Self { text: self.text.min(trust), ..self.endings_at_most(trust) }
    }

    pub fn endings_at_most(self, trust: Trust) -> Self {
        Self { endings: self.endings.min(trust), ..self }
    }

    pub fn content(&self) -> Content {
        self.bytes.clone().map_or(Content::Absent, Content::Bytes)
    }

    pub fn is_proved(&self) -> bool {
        self.text == Trust::Proved && self.endings == Trust::Proved
    }

    pub fn same_bytes(&self, other: &Self) -> bool {
        match (&self.bytes, &other.bytes) {
            (Some(a), Some(b)) => Arc::ptr_eq(a, b) || a == b,
            (a, b) => a.is_none() && b.is_none(),
        }
    }

    pub fn same_text(&self, other: &Self) -> bool {
        let both = self.bytes.as_ref().zip(other.bytes.as_ref());
        self.same_bytes(other) || both.is_some_and(|(a, b)| endings::same_text(a, b))
    }

    pub fn is_crlf(&self) -> bool {
        self.bytes.as_deref().is_some_and(endings::is_mostly_crlf)
    }

    /// Whether all the lines of `copy` end as most of this one's do.
    pub fn ends_lines_as(&self, copy: &Content) -> bool {
        copy.bytes().is_some_and(|copy| {
            copy.contains(&b'\n')
                && !endings::is_mixed(copy)
                && endings::has_crlf(copy) == self.is_crlf()
        })
    }

    /// Takes the line endings of `model` if its own are only a guess.
    pub fn dressed_like(self, model: &Self) -> Self {
        match (&self.bytes, &model.bytes) {
            (Some(text), Some(like))
                if self.endings == Trust::Guess
                    && like.contains(&b'\n')
                    && self.is_crlf() != model.is_crlf() =>
            {
                Self { bytes: Some(endings::dress(text, like).into()), ..self }
            }
            _ => self,
        }
    }

    /// What to believe, given what came from `self` before and from `later` after.
    pub fn meet(self, later: Self) -> Self {
        if !self.same_text(&later) {
            // Keeping to one direction keeps what others changed out of a turn's difference.
            let yields = later.text == Trust::Proved || self.text == Trust::Guess;
            return if yields && later.text > self.text { later } else { self };
        }
        let text = self.text.joint(later.text);
        if self.same_bytes(&later) {
            return Self { text, endings: self.endings.joint(later.endings), ..self };
        }
        // LF is what is assumed with no evidence, so CRLF wins a tie.
        let rank = |state: &Self| (state.endings, state.is_crlf());
        Self { text, ..if rank(&later) > rank(&self) { later } else { self } }
    }
}
