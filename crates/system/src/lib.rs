//! Modules for a host's settings: the kernel, mounts, firewalls, names, time and permissions.
//!
//! They keep the rules of `stead-builtins`, and are made of its parts: one probe reads the
//! configuration files and asks the setting's own program, and each difference becomes a step.
//!
//! A module must never touch a line of a file that is not about its own setting.

mod acl;
mod alternatives;
mod capabilities;
mod cron;
mod firewalld;
mod hostname;
mod iptables;
mod kernel_modules;
mod locales;
mod mount;
mod selinux;
mod sudoers;
mod sysctl;
mod timezone;
mod ufw;

use stead_module::{Arg, Registry};

const STATE: Arg = Arg::str("state").default("present").choices(&["absent", "present"]);

pub fn register(registry: &mut Registry) {
    registry.add(acl::Acl);
    registry.add(alternatives::Alternatives);
    registry.add(capabilities::Capabilities);
    registry.add(cron::Cron);
    registry.add(firewalld::Firewalld);
    registry.add(hostname::Hostname);
    registry.add(iptables::Iptables);
    registry.add(kernel_modules::Blacklist);
    registry.add(kernel_modules::Modprobe);
    registry.add(locales::LocaleGen);
    registry.add(mount::Mount);
    registry.add(selinux::Boolean);
    registry.add(selinux::Selinux);
    registry.add(sudoers::Sudoers);
    registry.add(sysctl::Sysctl);
    registry.add(timezone::Timezone);
    registry.add(ufw::Ufw);
}
