//! They need GNU tar, which macOS lacks.
#![cfg(target_os = "linux")]

use stead_template::dict;
use stead_workbench::hostile;

use crate::bench;

#[test]
fn an_archive_that_leads_outside_is_refused_whole() {
    let bench = bench();
    bench.sh("mkdir dest outside made; echo x >made/f; echo x >good; ln -s ../outside link
        tar -cPf up.tar good --transform 's|^made|../outside|' made/f
        tar -cf through.tar link; tar -rf through.tar --transform 's|^made|link|' made/f");
    for (archive, cause) in [("up.tar", "holds `..`"), ("through.tar", "behind a link")] {
        for remote in [true, false] {
            let task = format!("src: {archive}, dest: dest, mode: '0777', remote_src: {remote}");
            let message = bench.refusal("unarchive", &task);
            assert!(message.contains(cause), "{message}");
        }
    }
}

#[test]
fn a_mode_does_not_pass_through_a_link() {
    let bench = bench();
    bench.sh(
        "mkdir dest; touch secret f; chmod 600 secret; ln -s ../secret link; tar -cf a.tar f link",
    );
    bench.converge("unarchive", "src: a.tar, dest: dest, mode: '0777'");
    assert_eq!((bench.mode("secret"), bench.mode("dest/f")), (0o600, 0o777));
}

#[test]
fn what_is_left_out_of_an_archive_is_not_removed() {
    let bench = bench();
    bench.sh("mkdir -p d/sub; touch d/kept.log d/sub/gone");
    bench.result("archive", "path: d, dest: d.tgz, remove: true, exclusion_patterns: ['*.log']");
    assert_eq!(bench.sh("find d; tar -tf d.tgz"), "d\nd/kept.log\nd/sub/\nd/sub/gone\n");
}

#[test]
fn names_stay_data() {
    hostile(|name, value| {
        let bench = bench();
        let (packed, dest) = (format!("{name}.tgz"), format!("{name}.out"));
        for folder in [name, &dest] {
            std::fs::create_dir(bench.path(folder)).unwrap();
        }
        bench.write(&format!("{name}/{name}"), value);
        bench.converge_with("archive", &dict! { "path" => [name], "dest" => &packed });
        let task = dict! { "src" => &packed, "dest" => &dest, "mode" => "u=rwX,go=", "remote_src" => true };
        bench.converge_with("unarchive", &task);
        let unpacked = format!("{dest}/{name}/{name}");
        assert_eq!((bench.read(&unpacked).as_str(), bench.mode(&unpacked)), (value, 0o600));
    });
}
