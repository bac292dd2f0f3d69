//! Usage, cost, tendencies and diagnoses folded from coding agents' sessions.
