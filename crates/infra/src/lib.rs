//! Terraform configuration, graph, plan, apply and state.
