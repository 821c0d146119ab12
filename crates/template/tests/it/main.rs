mod behaviour;
mod properties;
mod recorded;
mod support;
