//! One shell per host, over ssh or locally.
