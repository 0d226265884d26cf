//! Decodes a file, splits it into documents, and unpacks lists into objects.

use coppice_api::json::text;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use crate::{Flaw, budget::Budget, scalar, yaml};

/// One YAML or JSON document. Lines count from 1, starting after the preceding `---`.
pub struct Document {
    pub value: Value,
    pub line: usize,
    /// The line on which each element of `items` begins.
    pub item_lines: Vec<usize>,
}

/// Returns each object with its line.
pub fn objects(bytes: &[u8], budget: &mut Budget) -> Result<Vec<(usize, Value)>, Flaw> {
    // A byte order mark overrides UTF-8 here, so UTF-16 is decoded too.
    let (content, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    if content.contains('\0') {
        return Err(Flaw::new(1, "this is neither UTF-8 nor UTF-16 with a byte order mark"));
    }
    let mut objects = Vec::new();
    for (above, part) in parts(&content)? {
        let found = part_objects(part.trim_start_matches('\u{feff}'), is_damaged, budget);
        let found = found.map_err(|flaw| Flaw { line: above + flaw.line, ..flaw })?;
        objects.extend(found.into_iter().map(|(line, object)| (above + line, object)));
    }
    Ok(objects)
}

/// Cuts the text at each `---` before parsing, as kubectl does, so JSON and YAML can be mixed.
/// Each part comes with the number of lines above it.
fn parts(content: &str) -> Result<Vec<(usize, &str)>, Flaw> {
    let (mut parts, mut above, mut start, mut end) = (Vec::new(), 0, 0, 0);
    for (number, line) in (1..).zip(content.split_inclusive('\n')) {
        if line.contains("\r---") {
            return Err(Flaw::new(number, "lines end in CR alone, so kubectl would miss a ---"));
        }
        if let Some(rest) = line.strip_prefix("---").map(str::trim) {
            if !rest.is_empty() && !rest.starts_with('#') {
                return Err(Flaw::new(number, "only a comment may follow --- on its line"));
            }
            parts.extend(content.get(start..end).map(|part| (above, part)));
            (above, start) = (number, end + line.len());
        }
        end += line.len();
    }
    parts.extend(content.get(start..).map(|part| (above, part)));
    Ok(parts)
}

fn part_objects(
    part: &str,
    is_damaged: bool,
    budget: &mut Budget,
) -> Result<Vec<(usize, Value)>, Flaw> {
    let documents = match json(part, budget)? {
        Some(documents) => documents,
        None => Vec::from_iter(yaml::document(part, budget).map_err(|flaw| blame(part, flaw))?),
    };
    let mut objects = Vec::new();
    for document in documents {
        // Invalid UTF-8 is harmless in a comment, but in a value it could change a name.
        let is_lost = |text: &str| text.contains(char::REPLACEMENT_CHARACTER);
        if is_damaged && is_lost(&document.value.to_string()) {
            let is_content = |line: &str| !line.trim_start().starts_with('#');
            let index = part.lines().position(|line| is_lost(line) && is_content(line));
            return Err(Flaw::new(index.unwrap_or(0) + 1, "this is not UTF-8; save it as that"));
        }
        unpack(document, &mut objects)?;
    }
    Ok(objects)
}

/// Points a parse error at an earlier no-break space, if there is one. Text pasted from a web page
/// can contain them, and the parser fails only further on.
fn blame(part: &str, flaw: Flaw) -> Flaw {
    let has_hard_space =
        |line: &str| line.contains(":\u{a0}") || line.trim_start_matches(' ').starts_with('\u{a0}');
    match part.lines().take(flaw.line).position(has_hard_space) {
        Some(index) => Flaw::new(index + 1, format!("{} (there is a no-break space)", flaw.cause)),
        None => flaw,
    }
}

/// Parses a stream of JSON objects. Returns `None` if the text is not JSON, and so may be YAML.
fn json(part: &str, budget: &mut Budget) -> Result<Option<Vec<Document>>, Flaw> {
    #[derive(Default, Deserialize)]
    struct List<'a> {
        #[serde(borrow)]
        items: Vec<&'a RawValue>,
    }

    if !part.trim_start().starts_with('{') {
        return Ok(None);
    }
    // The slices come in order, so each newline is counted only once.
    let (mut counted, mut line) = (0, 1);
    let mut line_of = |slice: &str| {
        let offset = slice.as_ptr().addr() - part.as_ptr().addr();
        line += part.get(counted..offset).map_or(0, |passed| passed.matches('\n').count());
        counted = offset;
        line
    };
    let mut documents = Vec::new();
    let mut stream = serde_json::Deserializer::from_str(part).into_iter::<&RawValue>();
    while let Some(raw) = stream.next() {
        let is_object = part.get(stream.byte_offset()..).is_some_and(|rest| rest.starts_with('{'));
        let raw = match raw {
            Ok(raw) => raw.get(),
            // Fall back to YAML, since a comment can follow the JSON, as in `helm template` output.
            Err(_) if documents.is_empty() || documents.len() == 1 && !is_object => {
                return Ok(None);
            }
            Err(error) => return Err(json_flaw(error.line(), &error)),
        };
        let line = line_of(raw);
        budget.spend_on_json(raw, line)?;
        let parsed = serde_json::from_str(raw);
        let mut value = parsed.map_err(|error| json_flaw(line + error.line() - 1, &error))?;
        round_numbers(&mut value);
        let List { items } = serde_json::from_str(raw).unwrap_or_default();
        let item_lines = items.iter().map(|item| line_of(item.get())).collect();
        documents.push(Document { value, line, item_lines });
    }
    Ok(Some(documents))
}

fn json_flaw(line: usize, error: &serde_json::Error) -> Flaw {
    let message = error.to_string();
    match message.split(" at line ").next().unwrap_or_default() {
        "recursion limit exceeded" => yaml::too_deep(line),
        cause => Flaw::new(line, cause),
    }
}

fn round_numbers(value: &mut Value) {
    match value {
        Value::Number(number) if !number.is_i64() => {
            *value = number.as_f64().map_or(Value::Null, scalar::number);
        }
        Value::Array(items) => items.iter_mut().for_each(round_numbers),
        Value::Object(fields) => fields.values_mut().for_each(round_numbers),
        _ => {}
    }
}

/// Adds a document's objects to `objects`. Any object with `items` is a list, whatever its kind.
fn unpack(document: Document, objects: &mut Vec<(usize, Value)>) -> Result<(), Flaw> {
    let Document { mut value, line, item_lines } = document;
    match value {
        Value::Null => return Ok(()),
        Value::Object(_) => {}
        _ => return Err(Flaw::new(line, "expected an object with an apiVersion and a kind")),
    }
    let [version, kind] = ["/apiVersion", "/kind"].map(|field| text(&value, field).to_owned());
    for (field, found) in [("kind", &kind), ("apiVersion", &version)] {
        if found.is_empty() {
            return Err(Flaw::new(line, format!("the object has no {field}")));
        }
    }
    match value.get_mut("items").map(Value::take) {
        None => objects.push((line, value)),
        Some(Value::Null) => {}
        Some(Value::Array(items)) => {
            for (index, mut value) in items.into_iter().enumerate() {
                // The API server omits both fields from the items of a list such as NamespaceList.
                if let Value::Object(fields) = &mut value
                    && !fields.contains_key("kind")
                    && !fields.contains_key("apiVersion")
                {
                    fields.insert("apiVersion".into(), version.as_str().into());
                    fields.insert("kind".into(), kind.strip_suffix("List").unwrap_or(&kind).into());
                }
                let line = item_lines.get(index).copied().unwrap_or(line);
                unpack(Document { value, line, item_lines: Vec::new() }, objects)?;
            }
        }
        Some(_) => return Err(Flaw::new(line, "items must be a list")),
    }
    Ok(())
}
