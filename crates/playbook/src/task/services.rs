//! What all the tasks of a run share.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use stead_core::{Diagnostic, Events, lock};
use stead_host::Connections;
use stead_template::Dict;

use super::Background;
use crate::{Event, Operator, Setup};

/// What all tasks of a run share.
pub(crate) struct Services<'a> {
    pub(crate) setup: &'a Setup,
    pub(crate) events: &'a dyn Events<Event>,
    pub(crate) operator: &'a dyn Operator,
    pub(crate) connections: Connections,
    pub(crate) background: Background,
    /// The `vars_files` that depend on the host, by their resolved names. Emptied for each play.
    pub(crate) vars_files: Mutex<HashMap<String, Dict>>,
    warned: Mutex<HashSet<String>>,
}

impl<'a> Services<'a> {
    pub(crate) fn new(
        setup: &'a Setup,
        events: &'a dyn Events<Event>,
        operator: &'a dyn Operator,
        background: Background,
    ) -> Self {
        let connections = Connections::new(Arc::clone(&setup.connector));
        Self {
            setup,
            events,
            operator,
            connections,
            background,
            vars_files: Mutex::default(),
            warned: Mutex::default(),
        }
    }

    /// Each warning is given once, however many hosts cause it.
    pub(crate) fn warn(&self, warning: Diagnostic) {
        if lock(&self.warned).insert(warning.to_string()) {
            self.events.emit(Event::Diagnostic(warning));
        }
    }
}
