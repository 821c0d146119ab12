//! HCL syntax, values, evaluation and functions.
