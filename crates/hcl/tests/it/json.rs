//! The typed JSON of state files. The expected texts are from a state that OpenTofu wrote.

use stead_hcl::{Type, Value};

use crate::evaluate;

#[test]
fn a_dynamic_value_stands_with_its_type() {
    let value =
        evaluate(r#"{ n = 12345678901234567890.5, s = toset(["<"]), t = [null, tolist([])] }"#)
            .unwrap();
    let state = r#"{"value":{"n":12345678901234567890.5,"s":["\u003c"],"t":[null,[]]},"type":["object",{"n":"number","s":["set","string"],"t":["tuple",["dynamic",["list","dynamic"]]]}]}"#;
    assert_eq!(value.to_json(&Type::Dynamic).unwrap(), state);
    assert_eq!(Value::from_json(state, &Type::Dynamic).unwrap(), value);
}

#[test]
fn a_missing_attribute_is_null_and_a_wrong_one_is_named() {
    let ty = Type::list(Type::object([("id", Type::String), ("size", Type::Number)]));
    let read = |text| Value::from_json(text, &ty).map_err(|error| error.to_string());
    assert_eq!(
        read(r#"[{"id": 7}]"#).unwrap(),
        evaluate(r#"tolist([{ id = "7", size = tonumber(null) }])"#).unwrap()
    );
    assert_eq!(read(r#"[{"other": 1}]"#).unwrap_err(), "at `[0]`: unexpected attribute `other`");
    assert_eq!(
        read(r#"[{"size": true}]"#).unwrap_err(),
        "at `[0].size`: expected number, found bool"
    );
    assert_eq!(
        read("[\n{").unwrap_err(),
        "invalid JSON on line 2: expected a name in double quotes"
    );
}

#[test]
fn an_unknown_is_never_written() {
    let error = Value::object([("ip", Value::unknown(Type::String))]).to_plain_json().unwrap_err();
    assert_eq!(error.to_string(), "at `ip`: the value is not known yet");
}
