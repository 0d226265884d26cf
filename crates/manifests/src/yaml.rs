//! Builds a value from the YAML parser's events.
//!
//! A ready-made deserializer would differ from kubectl in its keys, numbers and merges, and would
//! not say where the items of a list begin.

use std::collections::HashMap;

use serde_json::{Map, Value};
use serde_saphyr::granit_parser::{ErrorKind, Event, Parser, ScalarStyle, StrInput, Tag, options};

use crate::{
    Flaw, MAX_DEPTH,
    budget::{Budget, MAPPING_SIZE, NODE_SIZE},
    documents::Document,
    scalar,
};

/// The anchor id that the parser reports for a node without an anchor.
const NO_ANCHOR: usize = 0;

/// Parses one YAML document, or returns `None` if the text has only comments.
pub fn document(text: &str, budget: &mut Budget) -> Result<Option<Document>, Flaw> {
    let parser = Parser::new_from_str_with_options(text, options! { emit_comments: false });
    let mut builder = Builder { parser, anchors: HashMap::new(), item_lines: Vec::new(), budget };
    let Some(first) = builder.next()? else { return Ok(None) };
    let line = first.line;
    let value = builder.node(first, Place::Top, 0)?;
    while let Some(Step { event, line }) = builder.next()? {
        if !matches!(event, Event::Scalar(text, ..) if text == "~") {
            return Err(Flaw::new(line, "kubectl would skip this document; put --- before it"));
        }
    }
    Ok(Some(Document { value, line, item_lines: builder.item_lines }))
}

pub fn too_deep(line: usize) -> Flaw {
    Flaw::new(line, format!("this is nested more than {MAX_DEPTH} deep"))
}

struct Builder<'a> {
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Value>,
    item_lines: Vec<usize>,
    budget: &'a mut Budget,
}

struct Step<'a> {
    event: Event<'a>,
    line: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Top,
    /// The value of the document's top-level `items` field.
    Items,
    Elsewhere,
}

impl<'a> Builder<'a> {
    /// Returns the start of the next node, or `None` at the end of a collection or of the text.
    fn next(&mut self) -> Result<Option<Step<'a>>, Flaw> {
        for result in &mut self.parser {
            let (event, span) = result.map_err(|error| match error.kind() {
                // The parser looks ahead, and so can reach its own limit before we reach ours.
                ErrorKind::RecursionLimitExceeded => too_deep(error.marker().line()),
                _ => Flaw::new(error.marker().line(), error.info()),
            })?;
            match event {
                Event::SequenceEnd | Event::MappingEnd => break,
                _ if event.is_node() => return Ok(Some(Step { event, line: span.start.line() })),
                _ => {}
            }
        }
        Ok(None)
    }

    /// Builds the node that begins at `step`. `depth` is the number of collections around it.
    fn node(&mut self, step: Step<'a>, place: Place, depth: usize) -> Result<Value, Flaw> {
        let Step { event, line } = step;
        let is_mapping = matches!(event, Event::MappingStart(..));
        self.budget.spend(NODE_SIZE + if is_mapping { MAPPING_SIZE } else { 0 }, line)?;
        let (value, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                let value = resolve(&text, style, tag.as_deref());
                (value.map_err(|cause| Flaw::new(line, cause))?, anchor)
            }
            Event::Alias(anchor) => {
                let value = self.anchors.get(&anchor);
                let value = value.ok_or_else(|| Flaw::new(line, "an anchor contains itself"))?;
                (copy(value, self.budget, depth, line)?, NO_ANCHOR)
            }
            _ if depth >= MAX_DEPTH => return Err(too_deep(line)),
            Event::SequenceStart(_, anchor, _) => (self.sequence(place, depth + 1)?, anchor),
            _ => (self.mapping(place, depth + 1)?, event.anchor_id().unwrap_or(NO_ANCHOR)),
        };
        if anchor != NO_ANCHOR {
            self.anchors.insert(anchor, copy(&value, self.budget, depth, line)?);
        }
        Ok(value)
    }

    fn sequence(&mut self, place: Place, depth: usize) -> Result<Value, Flaw> {
        let mut items = Vec::new();
        while let Some(step) = self.next()? {
            if place == Place::Items {
                self.item_lines.push(step.line);
            }
            items.push(self.node(step, Place::Elsewhere, depth)?);
        }
        Ok(items.into())
    }

    /// Builds a mapping. The last value for a key wins, even if it comes from a `<<` merge.
    fn mapping(&mut self, place: Place, depth: usize) -> Result<Value, Flaw> {
        let mut fields = Map::new();
        while let Some(step) = self.next()? {
            let line = step.line;
            let is_merge = step.event.scalar() == Some(("<<", ScalarStyle::Plain));
            let key = scalar::key(self.node(step, Place::Elsewhere, depth)?);
            let key = key.map_err(|cause| Flaw::new(line, cause))?;
            let within = if place == Place::Top && key == "items" {
                self.item_lines.clear();
                Place::Items
            } else {
                Place::Elsewhere
            };
            let step = self.next()?.ok_or_else(|| Flaw::new(line, "a key has no value"))?;
            let value = self.node(step, within, depth)?;
            if is_merge {
                merge(&mut fields, value).map_err(|cause| Flaw::new(line, cause))?;
            } else {
                fields.insert(key, value);
            }
        }
        Ok(fields.into())
    }
}

fn resolve(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value, String> {
    match tag.map(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:")) {
        Some(Some(tag)) => scalar::tagged(&tag, text),
        None if style == ScalarStyle::Plain => scalar::plain(text),
        _ => Ok(text.into()),
    }
}

/// Applies a `<<` merge. In a list of mappings, the first one with a key wins.
fn merge(fields: &mut Map<String, Value>, from: Value) -> Result<(), &'static str> {
    let sources = match from {
        Value::Array(sources) => sources,
        source => vec![source],
    };
    for source in sources.into_iter().rev() {
        let Value::Object(source) = source else {
            return Err("<< takes a mapping, or a list of them");
        };
        fields.extend(source);
    }
    Ok(())
}

/// Clones an anchored value, after counting it against the depth and expansion limits.
fn copy(value: &Value, budget: &mut Budget, depth: usize, line: usize) -> Result<Value, Flaw> {
    let mut pending = vec![(value, depth)];
    while let Some((value, depth)) = pending.pop() {
        budget.expand(NODE_SIZE + value.as_str().map_or(0, str::len), line)?;
        match value {
            Value::Array(_) | Value::Object(_) if depth >= MAX_DEPTH => return Err(too_deep(line)),
            Value::Array(items) => pending.extend(items.iter().map(|item| (item, depth + 1))),
            Value::Object(fields) => {
                budget.expand(fields.keys().map(|key| NODE_SIZE + key.len()).sum(), line)?;
                budget.spend(MAPPING_SIZE, line)?;
                pending.extend(fields.values().map(|field| (field, depth + 1)));
            }
            _ => {}
        }
    }
    Ok(value.clone())
}
