//! A guest that has just started takes a while to accept a login, and longer to finish cloud-init.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use stead_core::{Cancel, Diagnostic, Env, lock};
use stead_host::{Connector, Error, ErrorKind, Host, Result, Script, Target, Transport};

use super::guests::Provisioned;
use crate::context::Context;
use crate::ui::Ui;

const LOGIN_INTERVAL: Duration = Duration::from_secs(1);
/// From OpenSSH 9.8 each denied login adds this much to a penalty, which locks us out from 15 s on.
const DENIAL_PENALTY: Duration = Duration::from_secs(5);
/// Its first boot may upgrade every package.
const CLOUD_INIT_LIMIT: Duration = Duration::from_mins(30);

/// Holds back each provisioned guest until it is ready. Other hosts pass straight through.
pub(super) struct Arrival {
    connector: Arc<dyn Connector>,
    guests: OnceLock<Provisioned>,
    ready: Mutex<HashSet<String>>,
    patience: Duration,
    cancel: Cancel,
    env: Env,
    ui: Ui,
}

impl Arrival {
    pub(super) fn new(patience: Duration, context: &Context) -> Self {
        Self {
            connector: Arc::clone(&context.connector),
            guests: OnceLock::new(),
            ready: Mutex::default(),
            patience,
            cancel: context.cancel.clone(),
            env: context.env.clone(),
            ui: context.ui.clone(),
        }
    }

    pub(super) fn expect(&self, guests: Provisioned) {
        self.guests.get_or_init(|| guests);
    }

    /// A refused key counts as "not yet" too: sshd starts before cloud-init has added the user.
    fn wait_for_login(&self, host: &dyn Host) -> Result<()> {
        let started = Instant::now();
        let (mut told, mut after_denial) = (false, LOGIN_INTERVAL);
        loop {
            let error = match host.connect() {
                Err(error)
                    if error.kind == ErrorKind::Unreachable && !error.is_host_key_refusal() =>
                {
                    error
                }
                ended => return ended,
            };
            if started.elapsed() >= self.patience {
                return Err(error);
            }
            if !std::mem::replace(&mut told, true) {
                self.ui.err(&format!(
                    "Waiting for {} ({})\n",
                    host.name(),
                    error.diagnostic.summary()
                ));
            }
            let mut pause = LOGIN_INTERVAL;
            if error.is_denied_login() {
                after_denial = (after_denial + LOGIN_INTERVAL).min(DENIAL_PENALTY);
                pause = after_denial;
            }
            self.cancel.sleep(pause).map_err(Error::failed)?;
        }
    }

    fn wait_for_cloud_init(&self, host: &dyn Host) -> Result<()> {
        let is_at_work = Script::new(
            "test -e /run/cloud-init/status.json && ! test -e /run/cloud-init/result.json",
        );
        let started = Instant::now();
        let mut told = false;
        while host.run(&is_at_work)?.success() {
            if started.elapsed() >= CLOUD_INIT_LIMIT {
                let summary = format!("cloud-init does not finish on {}", host.name());
                let hint = "see /var/log/cloud-init-output.log there";
                return Err(Error::failed(Diagnostic::error(summary).hint(hint)));
            }
            if !std::mem::replace(&mut told, true) {
                self.ui.err(&format!("Waiting for cloud-init on {}\n", host.name()));
            }
            self.cancel.sleep(LOGIN_INTERVAL).map_err(Error::failed)?;
        }
        Ok(())
    }
}

impl Connector for Arrival {
    fn host(&self, target: &Target) -> Result<Arc<dyn Host>> {
        let mut target = target.clone();
        let Transport::Ssh(ssh) = &mut target.transport else {
            return self.connector.host(&target);
        };
        let Some((guests, member)) =
            self.guests.get().and_then(|all| Some((all, all.at(&ssh.address)?)))
        else {
            return self.connector.host(&target);
        };
        // Its name alone could lead to some other machine.
        if let Some(reason) = &member.lost {
            return Err(Error::unreachable(reason.clone()));
        }
        if !lock(&self.ready).contains(&member.name) {
            let is_new = guests.is_new(member) && ssh.check_host_key;
            ssh.args.extend(is_new.then(|| "-oStrictHostKeyChecking=accept-new".to_owned()));
            let ssh = ssh.clone();
            // Without becoming: sudo's rules are among the things that cloud-init writes.
            let login = self.connector.host(&Target { r#become: None, ..target.clone() })?;
            let welcome =
                || self.wait_for_login(&*login).and_then(|()| self.wait_for_cloud_init(&*login));
            match welcome() {
                // The known key is that of an earlier guest at this address.
                Err(error) if is_new && error.is_host_key_refusal() => {
                    self.ui.err(&format!(
                        "{} is new, so the old host key of {} is replaced\n",
                        member.name, ssh.address
                    ));
                    ssh.forget_host_key(&self.env)?;
                    welcome()
                }
                ended => ended,
            }?;
            guests.greet(member).map_err(Error::failed)?;
            lock(&self.ready).insert(member.name.clone());
        }
        self.connector.host(&target)
    }
}
