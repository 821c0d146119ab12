//! Package managers, with scripts that stand in for them. Conformance has the real apt.

use crate::{Bench, args};

/// Each keeps a file per installed package in `db`.
const MANAGERS: &str = r#"mkdir bin db
tool() { printf '#!/bin/sh\nfor last do :; done\n%s\n' "$2" >"bin/$1"; chmod +x "bin/$1"; }
tool rpm '[ -e db/$last ]'
tool dnf 'case $2 in install) : >db/$last ;; remove) rm db/$last ;; *) exit 1 ;; esac'
tool pacman 'case $1 in -T) [ -e db/$last ] ;; -S) : >db/$last ;; -R) rm db/$last ;; *) exit 1 ;; esac'
tool apk 'case $1 in info) [ -e db/$last ] ;; add) : >db/$last ;; del) rm db/$last ;; *) exit 1 ;; esac'
tool dpkg-query 'exit 1'
tool apt-get 'case "$*" in *--simulate*) echo Inst $last; exit ;; esac
[ -e asked ] || { : >asked; echo "E: Could not get lock /var/lib/dpkg/lock. It is held by process 7 (apt-get)" >&2; exit 100; }
: >db/$last'"#;

#[test]
fn each_manager_installs_and_removes() {
    let bench = Bench::new();
    bench.sh(MANAGERS);
    for manager in ["dnf", "pacman", "apk"] {
        bench.converge("package", &format!("name: vim, use: {manager}"));
        bench.converge("package", &format!("name: vim, use: {manager}, state: absent"));
    }
    assert!(
        bench.refusal("package", "name: vim, use: apk, purge: true").contains("not supported yet")
    );
    assert!(
        bench.refusal("package", "name: --all, use: apk").contains("not the name of a package")
    );
}

#[test]
fn apt_waits_for_a_lock_and_names_its_holder() {
    let bench = Bench::new();
    bench.sh(MANAGERS);
    let failure = bench.outcome("apt", &args("name: vim, lock_timeout: 0"), false).failure.unwrap();
    assert!(failure.message().ends_with("held by process 7 (apt-get)"), "{}", failure.message());
    bench.sh("rm asked");
    assert!(bench.succeed("apt", &args("name: vim"), false).changed);
    assert!(bench.path("db/vim").exists());
}
