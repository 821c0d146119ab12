//! Modules for POSIX hosts.
