//! What the recorded cases cannot show: messages, secrets, limits and the context.

use std::time::{Duration, SystemTime};

use stead_hcl::{Marks, Path, Type, Value, format, parse_expression, parse_file, parse_json_file};

use crate::{evaluate, scope, source};

#[test]
fn errors_point_at_the_faulty_part() {
    for (text, expected) in [
        (
            "{ name = 1 }.nmae",
            "main.tf:1:13: this object has no attribute `nmae`\nhint: did you mean `name`?",
        ),
        ("1 + [2, 3][2]", "main.tf:1:11: there is no item 2: the last is 1"),
        ("lenght([])", "main.tf:1:1: unknown function `lenght`\nhint: did you mean `length`?"),
        (
            "cidrhost(\"10.0.0.0/30\", 9)",
            "main.tf:1:25: `cidrhost`: 10.0.0.0/30 has no host number 9",
        ),
        ("lookup({})", "main.tf:1:1: `lookup` takes 2 or 3 arguments, not 1"),
        (
            "templatefile(\"cloud.tftpl\", { name = 1 })",
            "cloud.tftpl:4:16: the template uses `users`",
        ),
    ] {
        let error = evaluate(text).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{text} gave {error}");
    }
}

#[test]
fn no_error_quotes_a_secret() {
    let scope = scope(Value::object([("s", Value::from("hush").marked(Marks::SENSITIVE))]));
    for text in [
        "{ a = 1 }[var.s]",
        "{ (var.s) = 1 }.husk",
        "lookup({}, var.s)",
        "var.s + 1",
        "cidrhost(var.s, 1)",
        "file(var.s)",
        "templatefile(var.s, {})",
        "templatestring(\"$${${var.s}}\", {})",
        "templatestring(\"$${file(x)}\", { x = var.s })",
        "try(parseint(var.s, 10))",
        "{ for x in [1, 2] : var.s => x }",
        "{ for x in toset([var.s]) : x => file(x) }",
        "toset([{ (var.s) = 1 }])[*].husk",
        "[{ a = 1 }][*][var.s]",
        "true ? { (var.s) = 1 } : []",
        "tomap({ (var.s) = 1, b = [] })",
        "join(\"\", [{ (var.s) = 1 }])",
        "jsonencode({ (var.s) = 1 / 0 })",
    ] {
        let error = parse_expression(&source(text)).unwrap().evaluate(&scope).unwrap_err();
        let shown = format!("{error} {}", error.span().unwrap().source().text());
        assert!(!shown.contains("hush"), "{text} gave {shown}");
    }
}

#[test]
fn a_default_is_no_conversion_error_and_a_bad_value_has_a_path() {
    let ty =
        parse_expression(&source("map(object({ disks = optional(list(number), []) }))")).unwrap();
    let value = evaluate(r#"{ a = {}, b = { disks = [1, "x"] } }"#).unwrap();
    let error = value.convert(&Type::from_expr(&ty).unwrap()).unwrap_err();
    assert_eq!(error.path.to_string(), "b.disks[1]");
}

#[test]
fn marks_come_off_and_go_back_on() {
    let value =
        evaluate("{ a = [1, sensitive(2)], b = tomap({ k = sensitive(3) }), c = 4 }").unwrap();
    let paths = value.marked_paths();
    assert_eq!(paths[0], (Path::root().attr("a").index(1), Marks::SENSITIVE));
    assert_eq!(paths[1], (Path::root().attr("b").key("k"), Marks::SENSITIVE));
    let bare = value.deep_unmarked();
    assert!(bare != value && bare.same_data(&value) && bare.deep_marks().is_empty());
    assert_eq!(
        paths.iter().fold(bare, |value, (path, marks)| value.marked_at(path, *marks)),
        value
    );
}

#[test]
fn what_changes_with_each_call_is_unknown_while_planning() {
    let mut scope = scope(Value::NULL);
    scope.1.planning = true;
    scope.1.plan_time = Some(SystemTime::UNIX_EPOCH + Duration::from_secs(90));
    let value =
        parse_expression(&source("[timestamp(), uuid(), bcrypt(\"a\"), plantimestamp()]")).unwrap();
    let unknown = || Value::unknown(Type::String);
    assert_eq!(
        value.evaluate(&scope).unwrap(),
        Value::tuple([unknown(), unknown(), unknown(), "1970-01-01T00:01:30Z".into()])
    );
}

#[test]
fn a_spreadsheet_s_byte_order_mark_is_no_part_of_a_column_s_name() {
    assert_eq!(evaluate(r#"csvdecode("\ufeffa\r\n1\r\n")[0].a"#).unwrap(), "1".into());
}

/// Test threads have the same 2 MiB of stack as the engine's, and debug frames are the largest.
#[test]
fn no_nesting_overflows_the_stack() {
    let nestings = [
        ("(", "1", ")"),
        ("[", "1", "]"),
        ("{ a = ", "1", "}"),
        ("-", "1", ""),
        ("abs(", "1", ")"),
        ("try(", "1", ")"),
        ("\"a${", "1", "}\""),
        ("true ? 1 : ", "1", ""),
        ("true ? 1 : [", "1", "]"),
        ("1 + 2 * (", "1", ")"),
        ("[0][", "0", "]"),
        ("", "1", "[*]"),
        ("", "[1]", "[0]"),
        ("[for x in [1] : ", "x", "]"),
        ("\"%{ for x in [1] }${", "x", "}%{ endfor }\""),
    ];
    for (open, middle, close) in nestings {
        for depth in [30, 42, 63, 126, 20_000] {
            let text = [&open.repeat(depth), middle, &close.repeat(depth)].concat();
            if let Ok(value) = evaluate(&text) {
                assert!(depth < 200);
                assert_eq!(
                    Value::from_json(&value.to_json(&Type::Dynamic).unwrap(), &Type::Dynamic)
                        .unwrap(),
                    value
                );
                assert!(value.convert(&value.ty()).is_ok() && !value.render().is_empty());
                format(&source(&format!("a = {text}"))).unwrap();
            }
        }
    }
    assert_eq!(evaluate(&vec!["1"; 50_000].join("+")).unwrap(), 50_000.into());
    assert!(evaluate(&format!("\"{}\"", "%{ if true }".repeat(20_000))).is_err());
    assert!(parse_file(&source(&"a {\n".repeat(20_000))).is_err());
    assert!(parse_json_file(&source(&"[".repeat(20_000))).is_err());
    for function in ["jsondecode", "yamldecode"] {
        for depth in [120, 250, 20_000] {
            let text =
                format!("yamlencode({function}(\"{}{}\"))", "[".repeat(depth), "]".repeat(depth));
            assert_eq!(evaluate(&text).is_ok(), depth == 120);
        }
    }
}

#[test]
fn templates_that_include_themselves_without_end_are_refused() {
    let error = evaluate("templatefile(\"endless.tftpl\", {})").unwrap_err();
    assert_eq!(error.summary(), "evaluation is nested too deeply");
    // The branch not taken calls itself twice, which would take 2^100 steps.
    let twice = r#""$${n == 0 ? 0 : \"$${templatestring(t, { t = t, n = 0 })}$${templatestring(t, { t = t, n = 0 })}\"}""#;
    assert_eq!(
        evaluate(&format!("templatestring({twice}, {{ t = {twice}, n = 1 }})")).unwrap(),
        "00".into()
    );
}

#[test]
fn results_that_would_use_up_the_memory_are_refused() {
    let aliases =
        (0..12).map(|level| format!("- &a{} [{}]\\n", level + 1, format!("*a{level},").repeat(9)));
    for text in [
        &format!("yamldecode(\"- &a0 x\\n{}\")", aliases.collect::<String>()),
        "format(\"%99999999999d\", 1)",
        "indent(1e12, \"a\\nb\")",
        "setproduct(range(1000), range(1000), range(1000))",
        "1e999999999",
    ] {
        assert!(evaluate(text).is_err(), "{text}");
    }
}
