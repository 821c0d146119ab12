use super::{Lab, clone};

#[test]
fn guests_are_chosen_by_id_pool_or_tag_and_only_read() {
    let lab = Lab::new();
    lab.call(stead_pve_api::Method::Post, "pools", &[("poolid", "lab")]);
    clone(&lab, 100, &[("name", "web.example.test"), ("description", "实验 \"${x}\"\nline")]);
    clone(&lab, 101, &[("name", "twin"), ("pool", "lab")]);
    clone(&lab, 102, &[("name", "twin"), ("tags", "db")]);
    clone(&lab, 103, &[("name", "3rd")]);
    lab.run(&["adopt", "--id", "555"]).exits(1).says("there is no guest 555");
    lab.run(&["adopt", "--tag", "none"]).exits(1).says("no guest is in such a pool");
    assert_eq!(std::fs::read_dir(lab.project.root()).unwrap().count(), 0);

    let writes = lab.writes_of(|| {
        lab.run(&["adopt", "--id", "100", "--pool", "lab", "--tag", "db"])
            .exits(0)
            .says("Adopted 3");
        lab.run(&["adopt", "--id", "100"]).exits(0).says("in the state already");
        lab.run(&["adopt", "--id", "102,103"]).exits(0).says("adopted_2.tf").says("Adopted 1")
    });
    assert_eq!(writes, [""; 0]);
    lab.plan().exits(0);
    lab.run(&["fmt", "-check"]).exits(0);
    lab.run(&["state", "list"]).says(".web_example_test").says(".twin_102").says(".guest_3rd");
    let text = lab.project.read("adopted.tf");
    assert!(!text.contains("null") && !text.contains("= \"\"") && !text.contains("= []"), "{text}");
}

#[test]
fn a_new_project_validates_and_overwrites_nothing() {
    let lab = Lab::new();
    lab.run(&["new", "我的 lab"]).exits(0).says("stead up '我的 lab' --sandbox");
    assert!(lab.project.read("我的 lab/.gitignore").contains("*.tfstate"));
    lab.run(&["doctor", "我的 lab"]).exits(0).says("ok    Resources").says("ok    Fence");
    lab.project.write("我的 lab/site.yml", "mine");
    lab.run(&["new", "我的 lab"]).exits(1).says("exists already");
    assert_eq!(lab.project.read("我的 lab/site.yml"), "mine");
}
