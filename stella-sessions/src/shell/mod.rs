//! Reading shell command lines.
