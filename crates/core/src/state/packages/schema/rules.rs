//! Evaluates a schema's patterns and CEL rules, as far as that is possible outside the API server.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock, Mutex, PoisonError},
};

use cel::{Context, Env, ExecutionError, Program, extensions, objects::OptionalValue};
use jiff::{SignedDuration, Timestamp};
use regex::Regex;
use serde_json::Value;

use super::{RULES, keyword, of_field, properties, source};
use crate::json::{elements, text};

/// The field names that a rule may write as `__name__`.
const RESERVED: [&str; 21] = [
    "true",
    "false",
    "null",
    "in",
    "as",
    "break",
    "const",
    "continue",
    "else",
    "for",
    "function",
    "if",
    "import",
    "let",
    "loop",
    "package",
    "namespace",
    "return",
    "var",
    "void",
    "while",
];

static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    // Registering fails only on a duplicate name, and a rule would then report a missing function.
    let _ = env.add_extension(extensions::strings);
    let _ = env.add_extension(extensions::lists);
    Arc::new(env)
});

/// The expressions that have been compiled. `None` marks one that does not compile.
#[derive(Debug, Default)]
pub(super) struct Rules {
    programs: Mutex<HashMap<String, Option<Arc<Program>>>>,
    patterns: Mutex<HashMap<String, Option<Regex>>>,
}

fn cached<T: Clone>(cache: &Mutex<HashMap<String, T>>, key: &str, make: impl FnOnce() -> T) -> T {
    let mut cache = cache.lock().unwrap_or_else(PoisonError::into_inner);
    cache.entry(key.to_owned()).or_insert_with(make).clone()
}

impl Rules {
    fn program(&self, rule: &Value) -> Option<Arc<Program>> {
        cached(&self.programs, source(rule), || {
            let escape = |text: String, word: &&str| escape_reserved(&text, word);
            ENV.compile(&RESERVED.iter().fold(source(rule).to_owned(), escape)).ok().map(Arc::new)
        })
    }

    /// Returns the rules of the new schema node that the old one does not have in any spelling.
    pub fn added<'a>(&self, old: Option<&Value>, new: &'a Value) -> Vec<&'a Value> {
        let rules = |node| keyword(node, RULES).map_or(&[][..], |all| elements(all, ""));
        let known = old.and_then(|it| keyword(it, RULES)).map_or(&[][..], |all| elements(all, ""));
        let is_known = |rule: &Value| {
            let alike = || known.iter().filter(|it| sees_creates(it) == sees_creates(rule));
            alike().any(|it| source(it) == source(rule))
                || self.program(rule).is_some_and(|ours| {
                    let mut theirs = alike().filter_map(|it| self.program(it));
                    theirs.any(|it| it.expression() == ours.expression())
                })
        };
        rules(new).iter().filter(|rule| !is_known(rule)).collect()
    }

    /// Whether an update that changes nothing would pass the rule, or `None` if that is unknown.
    pub fn holds(&self, rule: &Value, value: &Value, schema: &Value) -> Option<bool> {
        // This CEL's `matches` takes `\w` and its like for Unicode classes.
        if source(rule).contains("matches")
            && source(rule).contains('\\')
            && !value.to_string().is_ascii()
        {
            return None;
        }
        let (program, own) = (self.program(rule)?, typed(value, schema));
        let old = match sees_creates(rule) {
            true => cel::Value::Opaque(Arc::new(OptionalValue::of(own.clone()))),
            false => own.clone(),
        };
        let mut context = Context::with_env(Arc::clone(&ENV));
        context.add_variable_from_value("self", own);
        context.add_variable_from_value("oldSelf", old);
        for (name, parse) in [("duration", duration as Parser), ("timestamp", timestamp)] {
            let function = move |text: Arc<String>| {
                parse(&text).ok_or_else(|| ExecutionError::function_error(name, "cannot parse"))
            };
            context.add_function(name, function).ok()?;
        }
        match program.execute(&context) {
            Ok(cel::Value::Bool(holds)) => Some(holds),
            _ => None,
        }
    }

    pub fn matches(&self, pattern: &str, text: &str) -> Option<bool> {
        Some(
            cached(&self.patterns, pattern, || Regex::new(&as_in_go(pattern)).ok())?.is_match(text),
        )
    }
}

/// Spells out the classes that are ASCII in Go, and Unicode here.
fn as_in_go(pattern: &str) -> String {
    let (mut spelled, mut characters) = (String::new(), pattern.chars());
    while let Some(character) = characters.next() {
        match (character == '\\').then(|| characters.next()).flatten() {
            None => spelled.push(character),
            Some('d') => spelled += "[0-9]",
            Some('D') => spelled += "[^0-9]",
            Some('w') => spelled += "[0-9A-Za-z_]",
            Some('W') => spelled += "[^0-9A-Za-z_]",
            Some('s') => spelled += r"[\t\n\f\r ]",
            Some('S') => spelled += r"[^\t\n\f\r ]",
            Some('b') => spelled += r"(?-u:\b)",
            Some(other) => spelled.extend([character, other]),
        }
    }
    spelled
}

fn sees_creates(rule: &Value) -> bool {
    keyword(rule, "optionalOldSelf").is_some()
}

/// Writes each `.word` as `.__word__`. Kubernetes takes both, and CEL itself only the second.
fn escape_reserved(rule: &str, word: &str) -> String {
    let (plain, mut escaped) = (format!(".{word}"), String::new());
    let mut pieces = rule.split(&plain);
    escaped.extend(pieces.next());
    for rest in pieces {
        let is_in_a_string = ['\'', '"'].into_iter().any(|it| escaped.matches(it).count() % 2 == 1);
        if is_in_a_string || rest.starts_with(|it: char| it.is_alphanumeric() || it == '_') {
            escaped += &plain;
        } else {
            escaped += &format!(".__{word}__");
        }
        escaped += rest;
    }
    escaped
}

fn escape_field(name: &str) -> String {
    if RESERVED.contains(&name) {
        return format!("__{name}__");
    }
    let escapes =
        [("__", "__underscores__"), (".", "__dot__"), ("-", "__dash__"), ("/", "__slash__")];
    escapes.into_iter().fold(name.to_owned(), |name, (from, to)| name.replace(from, to))
}

/// Durations and times are held as nanoseconds, which compare and add as they do.
type Parser = fn(&str) -> Option<i64>;

// jiff takes more spellings than Go does, so each parser checks the form first.
static GO_DURATION: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new("^[-+]?([0-9.]+(ns|us|µs|ms|s|m|h))+$").ok());
static RFC_3339: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(
        r"^[0-9-]{10}[Tt][0-9]{2}:[0-5][0-9]:[0-5][0-9](\.[0-9]+)?([Zz]|[-+][0-9]{2}:[0-9]{2})$",
    )
    .ok()
});

pub(super) fn duration(text: &str) -> Option<i64> {
    GO_DURATION.as_ref()?.find(text)?;
    text.parse::<SignedDuration>().ok()?.as_nanos().try_into().ok()
}

pub(super) fn date_time(text: &str) -> Option<Timestamp> {
    RFC_3339.as_ref()?.find(text)?;
    text.parse().ok()
}

fn timestamp(text: &str) -> Option<i64> {
    date_time(text)?.as_nanosecond().try_into().ok()
}

/// Returns a value as a rule sees it, with the schema's types and defaults.
fn typed(value: &Value, schema: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(truth) => cel::Value::Bool(*truth),
        Value::Number(number) => {
            match number.as_i64().filter(|_| text(schema, "/type") != "number") {
                Some(whole) => cel::Value::Int(whole),
                None => cel::Value::Float(number.as_f64().unwrap_or_default()),
            }
        }
        Value::String(string) => match text(schema, "/format") {
            "duration" => duration(string),
            "date-time" => timestamp(string),
            _ => None,
        }
        .map_or_else(|| string.as_str().into(), cel::Value::Int),
        Value::Array(items) => {
            let schema = schema.get("items").unwrap_or(&Value::Null);
            items.iter().map(|item| typed(item, schema)).collect::<Vec<_>>().into()
        }
        Value::Object(fields) => {
            let defaults =
                properties(schema).filter_map(|(name, it)| Some((name, it.get("default")?)));
            let is_map = schema.get("additionalProperties").is_some();
            let entry = |(name, value): (&String, &Value)| {
                let key = if is_map { name.clone() } else { escape_field(name) };
                (key, typed(value, of_field(schema, name).unwrap_or(&Value::Null)))
            };
            defaults.chain(fields).map(entry).collect::<HashMap<_, _>>().into()
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_go_refuses_does_not_pass() {
        let rules = Rules::default();
        assert_eq!(
            ["cafe", "café"].map(|it| rules.matches(r"^[\w-]+$", it)),
            [Some(true), Some(false)]
        );
        assert_eq!(rules.matches(r"^\S+\\d$", r"café\d"), Some(true));
        assert_eq!(
            rules.holds(&json!({"rule": r"self.matches('^\\w+$')"}), &json!("café"), &json!({})),
            None
        );
        assert_eq!(
            ["5m", "PT5M", "5 minutes"].map(|it| duration(it).is_some()),
            [true, false, false]
        );
        assert_eq!(
            ["2024-01-01T10:00:00Z", "2024-01-01 10:00:00Z", "2024-01-01T10:00Z"]
                .map(|it| date_time(it).is_some()),
            [true, false, false]
        );
    }
}
