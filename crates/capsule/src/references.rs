//! Replaces the references in Capsule's templates, where they need no template language.

use coppice_api::json::text;
use serde_json::Value;

pub const TENANT: &str = "{{ tenant.name }}";
pub const NAMESPACE: &str = "{{ namespace }}";
/// A longer value is not written out, so that many references to it cannot fill the memory.
const LONGEST_VALUE: usize = 1024;

/// What a reference is replaced with in one place.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// Capsule's Tenant.
    pub tenant: &'a Value,
    /// The text for the tenant's name.
    pub name: &'a str,
    /// The text for the namespace's name, or `None` if Coppice does not fill it in there.
    pub namespace: Option<&'a str>,
}

impl<'a> Context<'a> {
    /// The context of a place where Coppice fills in both names.
    pub fn filled(tenant: &'a Value) -> Self {
        Self { tenant, name: TENANT, namespace: Some(NAMESPACE) }
    }

    /// The context of a place that Coppice takes as it is written.
    pub fn literal(tenant: &'a Value) -> Self {
        Self { tenant, name: text(tenant, "/metadata/name"), namespace: None }
    }

    /// Renders a Go template, or says why that cannot be done.
    pub fn render(self, template: &str) -> Result<String, String> {
        self.replace(template, |action| Err(format!("{} needs Go's templates", braced(action))))
    }

    /// Works like `render`, but keeps what it does not know as text.
    pub fn substitute(self, template: &str) -> Result<String, String> {
        self.replace(template, |action| Ok(["{{", action, "}}"].concat()))
    }

    fn replace(
        self,
        template: &str,
        unknown: impl Fn(&str) -> Result<String, String>,
    ) -> Result<String, String> {
        let (mut done, mut rest) = (String::new(), template);
        while let Some((before, open)) = rest.split_once("{{")
            && let Some((action, after)) = open.split_once("}}")
        {
            let (start, end) = (action.strip_prefix("- "), action.strip_suffix(" -"));
            let inner = start.unwrap_or(action);
            let value = self.evaluate(inner.strip_suffix(" -").unwrap_or(inner))?;
            let trims = |mark: Option<&str>| mark.is_some() && value.is_some();
            done.push_str(if trims(start) { before.trim_end() } else { before });
            rest = if trims(end) { after.trim_start() } else { after };
            done.push_str(&value.map_or_else(|| unknown(action), Ok)?);
        }
        Ok(done + rest)
    }

    /// Returns `None` unless the action is a reference to a value that is known now.
    fn evaluate(self, action: &str) -> Result<Option<String>, String> {
        let (reference, filter) = action.split_once('|').unwrap_or((action, ""));
        let reference = reference.trim();
        let value = match reference.strip_prefix('$').unwrap_or(reference) {
            "tenant.name" | ".tenant.metadata.name" => Some(self.name.to_owned()),
            "namespace" | ".namespace.metadata.name" => {
                let why = "Coppice does not fill in the namespace's name here";
                Some(self.namespace.ok_or(why)?.to_owned())
            }
            other => other.strip_prefix(".tenant.").and_then(|path| self.lookup(path)),
        };
        Ok(match filter.trim() {
            "" => value,
            "quote" => value.map(|it| Value::from(it).to_string()),
            _ => None,
        })
    }

    /// Returns a value that the Tenant's author wrote for templates to read.
    fn lookup(self, path: &str) -> Option<String> {
        let mut roots = ["spec.data.", "metadata.labels.", "metadata.annotations."].iter();
        roots.find(|root| path.starts_with(*root))?;
        match path.split('.').try_fold(self.tenant, |json, key| json.get(key))? {
            Value::String(text) => Some(text.clone()).filter(|it| it.len() <= LONGEST_VALUE),
            scalar @ (Value::Bool(_) | Value::Number(_)) => Some(scalar.to_string()),
            _ => None,
        }
    }
}

fn braced(action: &str) -> String {
    format!("{:?}", format!("{{{{{action:.60}}}}}"))
}

/// Replaces each string value, and each key, with what the function for it returns.
pub fn map_strings(
    json: &mut Value,
    value: &impl Fn(&str) -> Result<String, String>,
    key: &impl Fn(&str) -> Result<String, String>,
) -> Result<(), String> {
    match json {
        Value::String(text) => *text = value(text)?,
        Value::Array(items) => items.iter_mut().try_for_each(|it| map_strings(it, value, key))?,
        Value::Object(fields) => {
            for (name, mut field) in std::mem::take(fields) {
                map_strings(&mut field, value, key)?;
                fields.insert(key(&name)?, field);
            }
        }
        _ => {}
    }
    Ok(())
}
