//! Writing JSON with its keys in a given order, which a reader's speed can depend on.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::Result;

/// The text of one JSON value.
#[derive(Clone)]
pub struct Json(pub String);

pub trait ToJson {
    fn to_json(&self) -> String;
}

/// An object with these members, in this order.
macro_rules! object {
    ($($key:literal: $value:expr),* $(,)?) => {{
        let members = [$((concat!('"', $key, "\":"), $crate::generate::json::ToJson::to_json(&$value))),*];
        $crate::generate::json::Json::object(&members)
    }};
}
pub(super) use object;

impl Json {
    pub fn object(members: &[(&str, String)]) -> Self {
        let parts = members.iter().flat_map(|(key, value)| [",", key, value]).skip(1);
        Self(["{"].into_iter().chain(parts).chain(["}"]).collect())
    }

    /// This object's members, then those of `more`.
    pub fn and(mut self, more: &Self) -> Self {
        self.0.pop();
        self.0.extend([",", &more.0[1..]]);
        self
    }
}

impl ToJson for Json {
    fn to_json(&self) -> String {
        self.0.clone()
    }
}

macro_rules! by_serde {
    ($($type:ty),*) => {$(
        impl ToJson for $type {
            fn to_json(&self) -> String {
                serde_json::to_string(self).expect("a plain value is always written")
            }
        }
    )*};
}
by_serde!(str, String, bool, i32, i64, u64, usize, f64, ());

impl<T: ToJson + ?Sized> ToJson for &T {
    fn to_json(&self) -> String {
        T::to_json(self)
    }
}

impl<T: ToJson> ToJson for Option<T> {
    fn to_json(&self) -> String {
        self.as_ref().map_or_else(|| ().to_json(), T::to_json)
    }
}

impl<T: ToJson> ToJson for Vec<T> {
    fn to_json(&self) -> String {
        format!("[{}]", self.iter().map(T::to_json).collect::<Vec<_>>().join(","))
    }
}

impl<T: ToJson, const N: usize> ToJson for [T; N] {
    fn to_json(&self) -> String {
        Vec::from_iter(self).to_json()
    }
}

pub fn sha256(text: &str) -> String {
    Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Creates a file, and the folders above it.
pub fn create(path: &Path) -> Result<BufWriter<File>> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    Ok(BufWriter::with_capacity(1 << 18, File::create(path)?))
}

pub fn write_file(path: &Path, content: impl Display) -> Result {
    let mut file = create(path)?;
    write!(file, "{content}")?;
    Ok(file.flush()?)
}
