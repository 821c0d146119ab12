//! Ansible's values, YAML, Jinja and filters.
