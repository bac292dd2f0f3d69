//! What each turn did to files, for every agent.
