//! The fields of what each command prints with `-o json`.

use super::{upgrade::upgraded, *};

/// Runs a line like `coppice tree -A -o json`, with the programs in `binaries`. Returns each field
/// by its path, and again with its type.
pub fn fields(k: &Cluster, binaries: &Path, line: &str) -> BTreeSet<String> {
    let words: Vec<&str> = line.split(' ').collect();
    let mut command = k.command(binaries.join(words[0]), &words[1..]);
    // A report of trouble is printed with an exit status of 1.
    let result = output(command.current_dir(folder("scene")));
    let mut found = BTreeSet::new();
    for document in serde_json::Deserializer::from_str(&result.stdout).into_iter() {
        collect(&document.unwrap_or_else(|_| panic!("{line}: {result:?}")), "", &mut found);
    }
    assert!(!found.is_empty(), "{line}: {result:?}");
    found
}

fn collect(value: &Value, path: &str, found: &mut BTreeSet<String>) {
    let r#type = match value {
        Value::Null => None,
        Value::Bool(_) => Some("boolean".into()),
        Value::Number(_) => Some("number".into()),
        Value::String(_) => Some("string".into()),
        Value::Array(items) => {
            items.iter().for_each(|item| collect(item, &format!("{path}[]"), found));
            Some("array".into())
        }
        // The fields of a whole object are those of its kind, and differ between servers.
        Value::Object(_)
            if value["apiVersion"].is_string() && value["metadata"]["name"].is_string() =>
        {
            Some(format!("{} {}", text(&value["apiVersion"]), text(&value["kind"])))
        }
        Value::Object(fields) => {
            fields.iter().for_each(|(name, it)| collect(it, &format!("{path}.{name}"), found));
            Some("object".into())
        }
    };
    let path = if path.is_empty() { "." } else { path };
    found.extend(r#type.map(|it: String| format!("{path}: {it}")));
    found.insert(path.to_owned());
}

#[test]
fn every_released_field_is_still_printed_with_its_type() {
    let (k, binaries) = (&upgraded().k, Path::new(COPPICE).parent().unwrap());
    let (mut command, mut current, mut missing) = (String::new(), BTreeSet::new(), Vec::new());
    for line in lines(&fixture("outputs.txt")) {
        match line.strip_prefix("  ") {
            Some(field) if current.contains(field) => {}
            Some(field) => missing.push(format!("{command}: {field}")),
            None => (current, command) = (fields(k, binaries, &line), line),
        }
    }
    assert_none("lost fields", &missing);
}
