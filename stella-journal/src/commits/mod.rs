//! Which turn made each commit.
