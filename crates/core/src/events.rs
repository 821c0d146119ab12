/// Where an engine reports what it does. Each engine has its own event type; only the binary
/// turns events into text.
pub trait Events<E>: Send + Sync {
    fn emit(&self, event: E);
}

impl<E, F: Fn(E) + Send + Sync> Events<E> for F {
    fn emit(&self, event: E) {
        self(event);
    }
}
