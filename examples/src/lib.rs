//! The generator of the sample home.
