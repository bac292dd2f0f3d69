//! Putting a document together from the log of its changes.

use std::path::Path;

use serde::Deserialize;

use crate::ProblemKind;
use crate::reader::{Builder, Json};

/// A change to anything deeper is refused, which bounds the depth of a [`Node`].
const LONGEST_PATH: usize = 64;

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Change<'a> {
    kind: Json<'a>,
    #[serde(rename = "k")]
    path: Json<'a>,
    #[serde(rename = "v")]
    value: Json<'a>,
    /// How many items of a list stay before more are added.
    #[serde(rename = "i")]
    kept: Json<'a>,
}

/// A JSON value that is taken apart only as far as changes reach into it.
enum Node {
    Whole(Box<[u8]>),
    Object(Vec<(String, Node)>),
    List(Vec<Node>),
}

/// The document as the log in `file` leaves it.
pub(super) fn replay(out: &mut Builder, file: &Path) -> Vec<u8> {
    let mut document = Node::Object(Vec::new());
    out.each_line(file, |out, line| {
        let Some(change) = out.parse::<Change<'_>>(line) else { return };
        let path = change.path.items();
        let applied = match change.kind.count() {
            _ if path.len() > LONGEST_PATH => None,
            Some(0) => document.set(&[], change.value),
            Some(1) => document.set(&path, change.value),
            Some(2) => document.append(&path, change.kept.parse(), change.value),
            Some(3) => document.set(&path, Json::default()),
            _ => return out.unknown(&String::from_utf8_lossy(change.kind.bytes())),
        };
        if applied.is_none() {
            out.problem(ProblemKind::Missing, "it changes something that the chat does not have");
        }
    });
    let mut bytes = Vec::new();
    document.write(&mut bytes);
    bytes
}

impl Node {
    fn of(value: Json<'_>) -> Self {
        Self::Whole(if value.is_present() { value.bytes() } else { b"null" }.into())
    }

    fn set(&mut self, path: &[Json<'_>], value: Json<'_>) -> Option<()> {
        *self.at(path)? = Self::of(value);
        Some(())
    }

    fn append(&mut self, path: &[Json<'_>], kept: Option<usize>, more: Json<'_>) -> Option<()> {
        let Self::List(items) = self.at(path)?.opened(Self::List(Vec::new())) else { return None };
        items.truncate(kept.unwrap_or(usize::MAX));
        items.extend(more.items().into_iter().map(Self::of));
        Some(())
    }

    /// The value at `path`. A member that an object lacks is added.
    fn at(&mut self, path: &[Json<'_>]) -> Option<&mut Self> {
        path.iter().try_fold(self, |node, step| match node.opened(Self::Object(Vec::new())) {
            Self::List(items) => items.get_mut(step.parse::<usize>()?),
            Self::Object(members) => {
                let key = step.text()?;
                let index =
                    members.iter().position(|(name, _)| *name == key).unwrap_or_else(|| {
                        members.push((key.into_owned(), Self::of(Json::default())));
                        members.len() - 1
                    });
                Some(&mut members[index].1)
            }
            Self::Whole(_) => None,
        })
    }

    /// The same value taken apart one level, with `empty` in the place of `null`.
    fn opened(&mut self, empty: Self) -> &mut Self {
        if let Self::Whole(bytes) = self {
            let value = Json::new(bytes);
            *self = match value.bytes() {
                [b'[', ..] => Self::List(value.items().into_iter().map(Self::of).collect()),
                [b'{', ..] => {
                    let members = value.members().into_iter();
                    Self::Object(members.map(|(key, it)| (key.into(), Self::of(it))).collect())
                }
                b"null" => empty,
                _ => return self,
            };
        }
        self
    }

    fn write(self, to: &mut Vec<u8>) {
        let (brackets, parts): (_, Vec<_>) = match self {
            Self::Whole(bytes) => return to.extend_from_slice(&bytes),
            Self::List(items) => (b"[]", items.into_iter().map(|it| (None, it)).collect()),
            Self::Object(all) => {
                (b"{}", all.into_iter().map(|(key, it)| (Some(key), it)).collect())
            }
        };
        to.push(brackets[0]);
        for (index, (key, value)) in parts.into_iter().enumerate() {
            to.extend((index > 0).then_some(b','));
            if let Some(key) = key {
                to.extend(serde_json::to_vec(&key).unwrap_or_default());
                to.push(b':');
            }
            value.write(to);
        }
        to.push(brackets[1]);
    }
}
