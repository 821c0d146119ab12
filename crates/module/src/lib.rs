//! The Module trait and argument specs.
