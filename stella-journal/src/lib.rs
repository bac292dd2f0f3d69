//! Read Stella's work journal and a repository's commits, without running git.
