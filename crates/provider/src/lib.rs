//! The Provider trait, schemas and plan checks.
