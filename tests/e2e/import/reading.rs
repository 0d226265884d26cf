//! The reader against kubectl. An import copies the fields of `rawItems` as they are, so what it
//! prints there is what it read.

use super::*;

/// Its kind is one that the server has, so that kubectl reads the very same documents.
const OURS: &str = "coppice.dev/v1alpha1";
const CAPSULES: &str = "capsule.clastix.io/v1beta2";

const SCALARS: &str = r#"
words: [y, N, yes, yEs, On, OFF, "on", ~, Null, =, <<, inf, 1:30, 2001-01-01, 2001-12-14T21:59:43Z]
whole: [0644, 0o17, 0x1F, 0X1f, -0b11, 1_000, 1__0, +1, 08, -0, 0x, 0+1, _1, 9223372036854775807]
broken: [1e3, 1.0, .5, 1., -.5e-3, 1_0.5, ._5, 1e400, 1.2.3, 100m, 18446744073709551616]
tagged: [!!str 1, !!int "3", !!float 1, !!bool "no", !!binary aGk=, !other 1, ! 1]
quoted: ["0644", "0X1f", "1__0", "y", "<<", "a\Nb\Lc\x7f", " a\n b\n\n", 'it''s', "é\U0001F600"]
keys: {on: 1, 0x10: 2, 1.50: 3, "no": 4, twice: 5, twice: 6}
empty:
folded: >-
  a
  b

  c
literal: |+
  a

last: |
  a"#;

const MERGES: &str = r#"
a: &a {x: 1, z: 1}
b: &b {x: 2, w: &two 2}
before: {x: 3, <<: *a}
after: {<<: *a, x: 3}
both: {<<: [*a, *b], v: *two}
quoted: {"<<": *a}"#;

/// A resource whose one object has these further fields.
fn resource(name: &str, item: &str) -> String {
    let item = item.replace('\n', "\n          ");
    format!(
        "apiVersion: $VERSION\nkind: $KIND\nmetadata:\n  name: {name}\nspec:\n  resources:\n    - rawItems:\n        \
         - apiVersion: v1\n          kind: A\n          metadata: {{name: {name}}}\n          {item}"
    )
}

fn as_json(name: &str) -> String {
    let fields = r#""a": [1.0, 1e3, 0.1, "\ud83d\ude00\/", "on"], "b": 1, "b": 2"#;
    let metadata = format!(r#""metadata": {{"name": "{name}"}}"#);
    let item = format!(r#"{{"apiVersion": "v1", "kind": "A", {metadata}, {fields}}}"#);
    let rest = format!(r#"{metadata}, "spec": {{"resources": [{{"rawItems": [{item}]}}]}}"#);
    format!("{{\"apiVersion\": \"$VERSION\",\n\t\"kind\": \"$KIND\", {rest}}}")
}

/// The spec of each object, as kubectl reads it.
fn by_kubectl(input: Vec<u8>) -> Vec<Value> {
    let create = "create --dry-run=client --validate=false -o json -f -";
    let printed = kubectl_fed(shared(), create, input).success();
    let objects = serde_json::Deserializer::from_str(&printed).into_iter::<Value>();
    objects.map(|object| object.unwrap()["spec"].take()).collect()
}

#[track_caller]
fn assert_read_alike(content: &str, count: usize, encode: fn(String) -> Vec<u8>) {
    let typed = |version, kind| encode(content.replace("$VERSION", version).replace("$KIND", kind));
    let entry = |spec: &Value| json!({"manifest": spec["resources"][0]["rawItems"][0]});
    let expected = Vec::from_iter(by_kubectl(typed(OURS, "Tenant")).iter().map(entry));
    assert_eq!(expected.len(), count);
    let mut tenant = tempfile::NamedTempFile::new().unwrap();
    write!(tenant, "{{apiVersion: {CAPSULES}, kind: Tenant, metadata: {{name: read}}}}").unwrap();
    let flags = ["-f", tenant.path().to_str().unwrap()];
    let printed = import_text(&flags, typed(CAPSULES, "GlobalTenantResource")).success();
    assert_eq!(by_kubectl(printed.into_bytes())[0]["objects"], json!(expected));
}

#[test]
fn scalars_and_merges_mean_what_they_do_to_kubectl() {
    // Each also in quotes, or one that we took for a string and wrote bare would come back right.
    let lists =
        SCALARS.lines().take(4).filter_map(|line| line.split_once('[')?.1.strip_suffix(']'));
    let bare = lists.flat_map(|list| list.split(", "));
    let quoted =
        bare.zip(0..).map(|(word, n)| resource(&format!("a{n:02}"), &format!("a: '{word}'")));
    let all: Vec<String> = quoted.chain([resource("b", MERGES), resource("c", SCALARS)]).collect();
    assert_read_alike(&all.join("\n---\n"), 42, String::into_bytes);
}

#[test]
fn documents_and_lists_are_found_where_kubectl_finds_them() {
    let nested = |name| resource(name, "a: b").replace('\n', "\n  ");
    let [a, b, e, f] = ["a", "b", "e", "f"].map(|name| resource(name, "a: b"));
    let last = "{resources: [{rawItems: [{apiVersion: v1, kind: A, metadata: {name: h}}]}]}";
    let yaml = format!(
        "---\n# Source: chart/empty.yaml\n---\n{a}\n...\n--- # b\n\u{feff}{b}\n---\nnull\n---\n\
         apiVersion: v1\nitems:\n- {}\n- {}\nkind: List\n---\napiVersion: v1\nkind: List\nitems: []\n\
         ---\n{e}\n---\n{f}\n---\n{}\n# end\n---\n\
         {{apiVersion: $VERSION, kind: $KINDList, items: [{{metadata: {{name: h}}, spec: {last}}}]}}",
        nested("c"),
        nested("d"),
        as_json("g"),
    );
    // Among YAML, kubectl reads JSON as YAML, which lacks these escapes.
    let yaml = yaml.replace(r"\ud83d\ude00\/", "");
    assert_read_alike(&yaml, 8, String::into_bytes);
    let list = format!(r#"{{"apiVersion": "v1", "kind": "List", "items": [{}]}}"#, as_json("b"));
    assert_read_alike(&[as_json("a"), list, as_json("c")].join("\n"), 3, String::into_bytes);
}

#[test]
fn files_from_windows_are_read_as_kubectl_reads_them() {
    fn windows(content: String) -> String {
        format!("\u{feff}{}", content.replace('\n', "\r\n"))
    }
    let content = [resource("a", MERGES), resource("b", SCALARS)].join("\n---\n");
    assert_read_alike(&content, 2, |content| windows(content).into_bytes());
    assert_read_alike(&content, 2, |content| {
        windows(content).encode_utf16().flat_map(u16::to_le_bytes).collect()
    });
    assert_read_alike(&as_json("a"), 1, |content| {
        windows(content).encode_utf16().flat_map(u16::to_be_bytes).collect()
    });
}
