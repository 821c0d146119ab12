//! Bodies, static forms and the messages for bad syntax.

use stead_hcl::{
    Body, Expr, Step, Type, Value, parse_expression, parse_file, parse_json_file, parse_json_values,
};

use crate::{scope, source};

fn expr(text: &str) -> Expr {
    parse_expression(&source(text)).unwrap()
}

fn outline(body: &Body) -> String {
    let attributes = body.attributes.iter().map(|attribute| attribute.name.to_string());
    let blocks = body.blocks.iter().map(|block| {
        let labels = block.labels.iter().flat_map(|label| [".", &label.text]).collect::<String>();
        format!("{}{labels}({})", block.kind, outline(&block.body))
    });
    attributes.chain(blocks).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = "# é\nresource \"a b\" c {\n  x = [\n 1, // one\n]\n  disk { size = 1 }\n  cpu {}\n}\ntext = <<EOT\nEOT\n";
    for saved in
        [clean, &clean.replace('\n', "\r\n"), &format!("\u{feff}{clean}"), clean.trim_end()]
    {
        let body = parse_file(&source(saved)).unwrap();
        assert_eq!(outline(&body), "text resource.a b.c(x disk(size) cpu())");
        assert_eq!(body.blocks[0].header.text(), "resource \"a b\" c");
        assert_eq!(body.blocks[0].body.blocks[0].span.to_string(), "main.tf:6:3");
    }
}

#[test]
fn lines_that_end_in_carriage_returns_are_not_one_comment() {
    let error = parse_file(&source("# guests\ra {\r}\r")).unwrap_err();
    assert!(error.summary().contains("carriage return alone"), "{error}");
}

#[test]
fn syntax_errors_name_the_place_and_the_cause() {
    for (text, expected) in [
        ("a {\n  b = 1\n", "1:3: this `{` is never closed"),
        ("a = 1\n}\n", "2:1: expected an attribute or a block, found `}`"),
        ("a = 1\nb = 2\na = 3", "3:1: `a` is set twice\nhint: it is first set on line 1"),
        ("a = \"x\nb = 2", "1:5: this string is not closed on its line"),
        ("a = <<EOT\nx\n", "1:5: this heredoc is never closed"),
        ("a = “x”", "1:5: unexpected character U+201C\nhint: write strings between straight"),
        ("a =\u{a0}1", "1:4: unexpected character U+00A0\nhint: replace it with an ordinary space"),
        ("a = \"C:\\Users\"", "1:8: invalid escape sequence"),
        ("a = 10.0.0.1", "1:5: invalid number\nhint: a version or an address needs quotes"),
        ("a = 1,\n", "1:6: expected the end of the line, found `,`"),
        ("a { b = 1, c = 2 }", "1:10: expected `}`, found `,`\nhint: a block on one line"),
        ("a \"${b}\" {}", "1:4: expected plain text in a block's label"),
        ("a: 1", "1:2: expected `=` or `{`, found `:`"),
        ("a = \"${HOME:-x}\"", "1:12: expected `}`, found `:`\nhint: to keep `${`"),
        ("/* a", "1:1: this comment is never closed"),
    ] {
        let error = parse_file(&source(text)).unwrap_err().to_string();
        assert!(error.starts_with(&format!("main.tf:{expected}")), "{text:?} gave {error}");
    }
}

#[test]
fn references_leave_out_keys_and_the_names_of_loops() {
    let text = r#"[for k, v in k.all : { v = v.a[var.i].b, (k) = "%{ for x in a.b[0]["c"][*].d }${x}${f(y.z)}%{ endfor }" }]"#;
    let found: Vec<_> = expr(text).references().iter().map(ToString::to_string).collect();
    assert_eq!(found, ["k.all", "var.i", r#"a.b[0]["c"]"#, "y.z"]);
    assert_eq!(&*expr(text).calls()[0].0, "f");
}

#[test]
fn static_forms_need_no_scope() {
    assert_eq!(expr("destroy").as_keyword(), Some("destroy"));
    assert_eq!(expr("a.b").as_keyword(), None);
    assert_eq!(
        expr("[disk[0].size]").as_list().unwrap()[0].as_traversal().unwrap().to_string(),
        "disk[0].size"
    );
    let providers = expr("{ a = b, a.x = b.y }");
    let keys: Vec<_> = providers
        .as_map()
        .unwrap()
        .iter()
        .map(|(key, _)| key.as_traversal().unwrap().to_string())
        .collect();
    assert_eq!(keys, ["a", "a.x"]);
    assert!(expr("a[b]").as_traversal().is_none());
    let (start, rest) = expr("module.a[each.key].b").as_indexed_traversal().unwrap();
    assert_eq!(start.to_string(), "module.a");
    assert!(matches!(&rest[..], [Err(_), Ok(Step::Attr(_))]));
}

#[test]
fn json_lowers_to_the_same_tree() {
    let body = parse_json_file(&source(
        r#"{
          "//": "a comment",
          "variable": { "size": { "type": "list(number)", "default": ["${kept}"] } },
          "resource": { "vm": [{ "a": {
            "name": "vm-${var.n}",
            "depends_on": ["vm.b"],
            "lifecycle": { "ignore_changes": ["disk[0]"] },
            "provisioner": [{ "local-exec": { "when": "destroy" } }],
            "disk": [{ "size": "${var.n}" }, { "dynamic": { "x": { "for_each": [], "content": {} } } }],
            "cpu": null
          }}, { "b": {} }] }
        }"#,
    ))
    .unwrap();
    let [variable, vm, _] = &body.blocks[..] else { panic!("{}", outline(&body)) };
    let value = |body: &Body, name| body.attribute(name).unwrap().expr.clone();
    assert_eq!(Type::from_expr(&value(&variable.body, "type")).unwrap(), Type::list(Type::Number));
    assert_eq!(
        value(&variable.body, "default").constant().unwrap(),
        Value::tuple(["${kept}".into()])
    );
    assert_eq!(value(&vm.body, "depends_on").references()[0].span.to_string(), "main.tf:6:29");
    let scope = scope(Value::object([("n", 2.into())]));
    assert_eq!(value(&vm.body, "name").evaluate(&scope).unwrap(), "vm-2".into());
    let lowered = vm.body.with_blocks(|name| matches!(name, "disk" | "cpu")).unwrap();
    assert_eq!(
        outline(&lowered),
        "name depends_on lifecycle(ignore_changes) provisioner.local-exec(when) disk(size) disk(dynamic.x(for_each content()))"
    );
    assert_eq!(value(&lowered.blocks[2].body, "size").evaluate(&scope).unwrap(), 2.into());
}

#[test]
fn json_values_are_plain_and_bad_json_has_a_place() {
    let body = parse_json_values(&source("\u{feff}{\"a\": \"${b}\"}\r\n")).unwrap();
    assert_eq!(body.attributes[0].expr.constant().unwrap(), "${b}".into());
    let error = |text| parse_json_file(&source(text)).unwrap_err().to_string();
    assert_eq!(
        error("{\n\"a\": 1,\n}"),
        "main.tf:3:1: invalid JSON: expected a name in double quotes"
    );
    assert_eq!(error(r#"{"resource": {"a": 1}}"#), "main.tf:1:20: expected a JSON object");
    assert_eq!(error(r#"{"locals": {"a": 1, "a": 2}}"#), "main.tf:1:21: `a` is set twice");
}
