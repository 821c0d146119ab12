//! Package managers, with scripts that stand in for them. Conformance has the real apt, dnf and pacman.

use crate::{Bench, args};

/// apk keeps its packages in `world`, and apt a file for each in `db`.
const MANAGERS: &str = r#"mkdir bin db
tool() { printf '#!/bin/sh\nfor last do :; done\n%s\n' "$2" >"bin/$1"; chmod +x "bin/$1"; }
tool apk 'case $1 in info) grep -x $last world ;; add) echo $last >world ;; del) : >world ;; esac'; : >world
tool dpkg-query 'exit 1'
tool apt-get 'case "$*" in *--simulate*) echo Inst $last; exit ;; esac
[ -e asked ] || { : >asked; echo "E: Could not get lock /var/lib/dpkg/lock. It is held by process 7 (apt-get)" >&2; exit 100; }
: >db/$last'"#;

#[test]
fn package_takes_the_arguments_of_the_manager_that_it_uses() {
    let bench = Bench::new();
    bench.sh(MANAGERS);
    bench.converge("package", "name: vim, use: apk, world: world");
    assert_eq!(bench.read("world"), "vim\n");
    bench.converge("package", "name: vim, use: apk, world: world, state: absent");
    assert!(
        bench
            .refusal("package", "name: vim, use: apk, purge: true")
            .contains("apk has no argument `purge`")
    );
    assert!(bench.refusal("package", "name: --all, use: apk").contains("start with a dash"));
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
