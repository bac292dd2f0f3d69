//! Choosing paths as git's pathspecs do.

use globset::{Candidate, GlobBuilder, GlobSet};

/// Files and folders to keep. With none, or with the top among them, everything is kept.
pub(super) struct Patterns(Option<GlobSet>);

impl Patterns {
    pub fn new(patterns: &[String]) -> Self {
        if patterns.is_empty() || patterns.iter().any(String::is_empty) {
            return Self(None);
        }
        let mut set = GlobSet::builder();
        for pattern in patterns {
            // Git has no `{a,b}`, and `[id]` can be a class or a folder's real name.
            for plain in [r"\{}", r"\{}[]"] {
                let glob = escape(pattern.trim_end_matches('/'), plain);
                let globs = [format!("{glob}/*"), glob];
                let build = |glob: &String| GlobBuilder::new(glob).backslash_escape(true).build();
                // A `[` that is not closed is no class.
                for glob in globs.iter().flat_map(build) {
                    set.add(glob);
                }
            }
        }
        Self(Some(set.build().unwrap_or_default()))
    }

    pub fn matches(&self, path: &[u8]) -> bool {
        self.0.as_ref().is_none_or(|set| set.is_match_candidate(&Candidate::from_bytes(path)))
    }
}

/// `pattern` with a backslash before each of the `plain` characters.
fn escape(pattern: &str, plain: &str) -> String {
    pattern.chars().flat_map(|c| plain.contains(c).then_some('\\').into_iter().chain([c])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_as_in_git() {
        for (pattern, path, matches) in [
            ("src", "src/deep/a.py", true),
            ("src", "src2/a.py", false),
            ("*.md", "docs/a.md", true),
            ("a.p?", "a.py", true),
            ("[ab].py", "b.py", true),
            ("[ab].py", "c.py", false),
            ("app/[id]/*.ts", "app/[id]/page.ts", true),
            ("{a,b}", "a", false),
            ("{a,b}", "{a,b}", true),
            ("a[", "a[", true),
            ("", "anything", true),
        ] {
            let found = Patterns::new(&[pattern.to_owned()]).matches(path.as_bytes());
            assert_eq!(found, matches, "{pattern} on {path}");
        }
    }
}
