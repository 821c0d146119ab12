//! Inventories, variables and the playbook executor.
