//! Hosts that stand in for the real one.

use std::io::Write;
use std::sync::Arc;

use stead_host::{Error, Exit, Host, Input, Result, Script, Stream};

/// `host`, with `stream` in the place of its own.
pub(super) fn intercept<F>(host: Arc<dyn Host>, stream: F) -> Arc<dyn Host>
where
    F: Fn(&dyn Host, &Script, Input<'_>, &mut dyn Write) -> Result<Exit> + Send + Sync + 'static,
{
    Arc::new(Intercepted { host, stream })
}

struct Intercepted<F> {
    host: Arc<dyn Host>,
    stream: F,
}

impl<F> Host for Intercepted<F>
where
    F: Fn(&dyn Host, &Script, Input<'_>, &mut dyn Write) -> Result<Exit> + Send + Sync,
{
    fn name(&self) -> &str {
        self.host.name()
    }

    fn is_controller(&self) -> bool {
        self.host.is_controller()
    }

    fn ssh(&self) -> Option<(&stead_host::Ssh, Option<&stead_host::Become>)> {
        self.host.ssh()
    }

    fn connect(&self) -> Result<()> {
        self.host.connect()
    }

    fn disconnect(&self) {
        self.host.disconnect();
    }

    fn stream(&self, script: &Script, input: Input<'_>, stdout: &mut dyn Write) -> Result<Exit> {
        (self.stream)(&*self.host, script, input, stdout)
    }

    fn open_tcp(&self, address: &str, port: u16) -> Result<Stream> {
        self.host.open_tcp(address, port)
    }
}

/// Stands for a host that cannot be had, since a module that only talks to an API needs none.
pub(super) fn absent(reason: Error) -> Arc<dyn Host> {
    Arc::new(Absent(reason))
}

struct Absent(Error);

impl Host for Absent {
    fn name(&self) -> &'static str {
        "the host"
    }

    fn is_controller(&self) -> bool {
        false
    }

    fn connect(&self) -> Result<()> {
        Err(self.0.clone())
    }

    fn disconnect(&self) {}

    fn stream(&self, _: &Script, _: Input<'_>, _: &mut dyn Write) -> Result<Exit> {
        Err(self.0.clone())
    }

    fn open_tcp(&self, _: &str, _: u16) -> Result<Stream> {
        Err(self.0.clone())
    }
}
