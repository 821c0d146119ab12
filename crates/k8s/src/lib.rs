//! The kubernetes.core modules.
