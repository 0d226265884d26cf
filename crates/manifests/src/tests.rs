//! Tests line numbers, errors and limits. End-to-end tests compare the values with kubectl's.

use serde_json::json;

use super::*;

const HEAD: &str = "apiVersion: v1\nkind: A\n";

fn read(content: impl AsRef<[u8]>) -> Result<Vec<Manifest>> {
    let mut reader = Reader::default();
    reader.add("f", content.as_ref())?;
    Ok(reader.manifests)
}

/// Lists each manifest's kind and origin, like `A@f:1 B@f:4`.
fn places(manifests: &[Manifest]) -> String {
    let place = |m: &Manifest| format!("{}@{}", m.object["kind"].as_str().unwrap(), m.origin);
    manifests.iter().map(place).collect::<Vec<_>>().join(" ")
}

fn error(content: impl AsRef<[u8]>) -> String {
    format!("{:#}", read(content).unwrap_err())
}

#[test]
fn each_object_has_its_own_line() {
    let yaml = "# top\n---\napiVersion: v1\nkind: A\n---\n--- # empty\napiVersion: v1\nitems:\n\
        - {apiVersion: v1, kind: B}\n\n- metadata: {}\nkind: CList\n";
    assert_eq!(places(&read(yaml).unwrap()), "A@f:3 B@f:9 C@f:11");
    assert_eq!(places(&read(yaml.replace('\n', "\r\n")).unwrap()), "A@f:3 B@f:9 C@f:11");
    let json = r#"
        {"apiVersion": "v1", "kind": "A"} {"apiVersion": "v1", "kind": "BList", "items": [
          {},

          {"apiVersion": "v1", "kind": "C"}]}
        {"apiVersion": "v1", "kind": "D"}"#;
    assert_eq!(places(&read(json).unwrap()), "A@f:2 B@f:3 C@f:5 D@f:6");
}

#[test]
fn an_error_names_the_line_and_the_cause() {
    for (rest, expected) in [
        ("---\nkind: B\n", "f:4: the object has no apiVersion"),
        ("---\napiVersion: v1\nkind: List\nitems:\n- a: b\n", "f:7: the object has no kind"),
        ("---\n- a\n", "f:4: expected an object"),
        ("items: 3\n", "f:1: items must be a list"),
        ("--- a\n", "f:3: only a comment may follow"),
        ("...\nkind: B\n", "f:4: kubectl would skip this document"),
        ("a: {{ name }}\n", "f:3: a key is a list or a mapping"),
        ("a: b\r---\rc: d\r", "f:3: lines end in CR alone"),
        (
            "---\na:\u{a0}b\nc: d\n",
            "f:4: mapping values are not allowed in this context (there is a no-",
        ),
        ("~: a\n", "f:3: a key is empty or null"),
        ("a: .inf\n", "f:3: JSON has no number .inf"),
        ("a: !!int x\n", "f:3: the value is not a !!int"),
        ("<<: 1\n", "f:3: << takes a mapping"),
        ("a: &a [*a]\n", "f:3: an anchor contains itself"),
        ("a: &a 1\n---\nb: *a\n", "f:5: "),
        ("---\n{}\n{\n\"a\" 1}", "f:6: expected `:`"),
    ] {
        let found = error(format!("{HEAD}{rest}"));
        assert!(found.starts_with(expected), "{rest:?}: {found}");
    }
}

#[test]
fn a_byte_that_is_not_utf8_is_refused_in_a_value_alone() {
    let with = |rest: &[u8]| [HEAD.as_bytes(), rest].concat();
    assert_eq!(places(&read(with(b"# Ren\xe9\n")).unwrap()), "A@f:1");
    assert_eq!(error(with(b"# Ren\xe9\na: Ren\xe9\n")), "f:4: this is not UTF-8; save it as that");
    assert!(error(b"k\0i\0n\0d\0").contains("UTF-16 with a byte order mark"));
}

#[test]
fn depth_is_limited_by_every_route() {
    let nested = |depth: usize, core: &str| "[".repeat(depth) + core + &"]".repeat(depth);
    let yaml = |depth| format!("{HEAD}a: {}\n", nested(depth - 1, ""));
    let json = |depth| format!(r#"{{"apiVersion":"v1","kind":"A","a":{}}}"#, nested(depth - 1, ""));
    assert_eq!(places(&read(yaml(MAX_DEPTH) + "---\n" + &json(MAX_DEPTH)).unwrap()), "A@f:1 A@f:5");
    assert_eq!(error(yaml(MAX_DEPTH + 1)), "f:3: this is nested more than 127 deep");
    assert_eq!(error(yaml(100_000)), "f:3: this is nested more than 127 deep");
    assert_eq!(error(json(MAX_DEPTH + 1)), "f:1: this is nested more than 127 deep");
    let aliased = format!("{HEAD}a: &a {}\nb: {}\n", nested(100, ""), nested(100, "*a"));
    assert_eq!(error(aliased), "f:4: this is nested more than 127 deep");
}

#[test]
fn aliases_cannot_fill_the_memory() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(10));
    let bomb = format!("{HEAD}a0: &a0 x\n{}", (1..12).map(level).collect::<String>());
    assert_eq!(error(bomb), "f:9: the aliases expand to more than 64 MiB");
}

#[test]
fn small_mappings_cannot_fill_the_memory() {
    let many = r#"{"a":0},"#.repeat(300_000);
    let expected = "f:1: the input has too many values, which would take more than 192 MiB";
    assert_eq!(error(format!(r#"{{"apiVersion":"v1","kind":"A","a":[{many}0]}}"#)), expected);
    assert_eq!(error(format!("a: [{many}0]\n{HEAD}")), expected);
}

#[test]
fn the_size_is_limited_over_all_files() {
    let mut reader = Reader { size: MAX_SIZE - HEAD.len(), ..Reader::default() };
    reader.add("fits", HEAD.as_bytes()).unwrap();
    let refusal = reader.add("endless", io::repeat(b'#')).unwrap_err();
    assert_eq!(refusal.to_string(), "endless: the input is larger than 32 MiB");
}

#[test]
fn a_directory_gives_its_manifests_in_order() {
    let dir = tempfile::tempdir().unwrap();
    fs::create_dir_all(dir.path().join("b/empty")).unwrap();
    for (file, kind) in [("c.yml", "C"), ("a.json", "A"), ("b/b.yaml", "B"), ("d.txt", "D")] {
        let object = json!({"apiVersion": "v1", "kind": kind});
        fs::write(dir.path().join(file), object.to_string()).unwrap();
    }
    std::os::unix::fs::symlink(dir.path(), dir.path().join("loop.yaml")).unwrap();
    let kinds = |path: &str, recursive| {
        let read = crate::read(&[dir.path().join(path)], recursive);
        let kind = |manifest: &Manifest| manifest.object["kind"].as_str().unwrap().to_owned();
        read.map_or_else(|error| format!("{error:#}"), |found| found.iter().map(kind).collect())
    };
    assert_eq!([kinds("", false), kinds("", true), kinds("d.txt", false)], ["AC", "ABC", "D"]);
    assert!(kinds("b/empty", true).ends_with("b/empty has no .json, .yaml or .yml file"));
    assert!(kinds("absent", false).contains("absent: No such file"));
}
