//! Read the sessions that coding agents leave on disk, in place and without writing.
