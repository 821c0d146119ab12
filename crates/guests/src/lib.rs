//! Throw-away Linux guests for the sandbox.
