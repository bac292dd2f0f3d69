//! What turns did to files: changes, cat, blame, `--touching` and commits.

mod blame;
mod changes;
mod commits;
mod outcomes;
mod replayed;
mod shop;
