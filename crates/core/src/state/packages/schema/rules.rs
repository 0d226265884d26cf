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
        Some(cached(&self.patterns, pattern, || Regex::new(pattern).ok())?.is_match(text))
    }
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

fn duration(text: &str) -> Option<i64> {
    text.parse::<SignedDuration>().ok()?.as_nanos().try_into().ok()
}

fn timestamp(text: &str) -> Option<i64> {
    text.parse::<Timestamp>().ok()?.as_nanosecond().try_into().ok()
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
