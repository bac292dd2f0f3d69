//! Shortest line and word diffs in git's unified form, with no dependencies.
