//! Label selectors: as text in a source's annotations, and as objects in a spec.

use serde::{Deserialize, Serialize};

use crate::{StringMap, is_dns_label, is_label_value, is_qualified_name, keys};

/// Requirements on a namespace's labels, all of which must hold.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selector(Vec<Requirement>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Requirement {
    key: String,
    test: Test,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Test {
    Present,
    Absent,
    In(Vec<String>),
    NotIn(Vec<String>),
}

/// Kubernetes' `metav1.LabelSelector`. An empty selector matches everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct LabelSelector {
    #[serde(skip_serializing_if = "StringMap::is_empty")]
    match_labels: StringMap,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    match_expressions: Vec<Expression>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
struct Expression {
    key: String,
    operator: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    values: Vec<String>,
}

impl LabelSelector {
    /// Returns the label keys that the selector tests.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        let expressions = self.match_expressions.iter().map(|it| &it.key);
        self.match_labels.keys().chain(expressions).map(String::as_str)
    }

    /// Converts to a [`Selector`], or fails if Kubernetes would reject this selector.
    pub fn compile(&self) -> Result<Selector, SelectorError> {
        let labels = (self.match_labels.iter())
            .map(|(key, value)| Requirement::new(key, Test::In(vec![value.clone()])));
        let expressions =
            self.match_expressions.iter().map(|Expression { key, operator, values }| {
                let test = match (operator.as_str(), values.is_empty()) {
                    ("In", false) => Test::In(values.clone()),
                    ("NotIn", false) => Test::NotIn(values.clone()),
                    ("Exists", true) => Test::Present,
                    ("DoesNotExist", true) => Test::Absent,
                    _ => return Err(SelectorError::Term(format!("{key} {operator} {values:?}"))),
                };
                Requirement::new(key, test)
            });
        labels.chain(expressions).collect::<Result<_, _>>().map(Selector)
    }
}

impl From<Selector> for LabelSelector {
    fn from(Selector(requirements): Selector) -> Self {
        let expression = |Requirement { key, test }| {
            let (operator, values) = match test {
                Test::In(values) => ("In", values),
                Test::NotIn(values) => ("NotIn", values),
                Test::Present => ("Exists", Vec::new()),
                Test::Absent => ("DoesNotExist", Vec::new()),
            };
            Expression { key, operator: operator.into(), values }
        };
        let match_expressions = requirements.into_iter().map(expression).collect();
        Self { match_labels: StringMap::new(), match_expressions }
    }
}

impl Requirement {
    fn new(key: &str, test: Test) -> Result<Self, SelectorError> {
        if let Test::In(values) | Test::NotIn(values) = &test
            && let Some(value) = values.iter().find(|value| !is_label_value(value))
        {
            return Err(SelectorError::Value(value.clone()));
        }
        if !is_qualified_name(key) {
            return Err(SelectorError::Key(key.into()));
        }
        Ok(Self { key: key.into(), test })
    }
}

/// Why a selector or a propagation annotation is invalid.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SelectorError {
    /// A key is not a valid label key.
    #[error("{0:?} is not a label key")]
    Key(String),
    /// A value is not a valid label value.
    #[error("{0:?} is not a label value")]
    Value(String),
    /// A requirement is malformed, or uses an unsupported operator.
    #[error("{0:?} is not one of `key`, `!key`, `key=value`, `key in (a,b)`, `key notin (a,b)`")]
    Term(String),
    /// A `treeSelect` term is not a valid namespace name.
    #[error("{0:?} is not a namespace name")]
    Namespace(String),
    /// A `treeSelect` names more than one namespace without `!`.
    #[error("only one namespace may be named without `!`")]
    SeveralSubtrees,
    /// The text is not one of Go's spellings of a boolean.
    #[error("{0:?} is neither true nor false")]
    Boolean(String),
}

impl Selector {
    /// Parses the `select` annotation: a label selector without `!=`, `<` and `>`.
    pub fn parse(text: &str) -> Result<Self, SelectorError> {
        Self::parse_with(text, parse_term)
    }

    /// Parses the `labelSelector` of a request, which may also have `!=`.
    pub fn parse_query(text: &str) -> Result<Self, SelectorError> {
        Self::parse_with(text, |term| match term.split_once("!=") {
            Some((key, value)) => {
                Requirement::new(key.trim(), Test::NotIn(vec![value.trim().into()]))
            }
            None => parse_term(term),
        })
    }

    fn parse_with(
        text: &str,
        parse_term: impl Fn(&str) -> Result<Requirement, SelectorError>,
    ) -> Result<Self, SelectorError> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let mut in_set = false;
        let terms = text.split(|c| {
            in_set = c == '(' || in_set && c != ')';
            c == ',' && !in_set
        });
        let requirements = terms.map(|term| parse_term(term.trim()));
        requirements.collect::<Result<_, _>>().map(Self)
    }

    /// Parses the `treeSelect` annotation: `x` is x's subtree, and `!x` everything else.
    pub fn parse_tree(text: &str) -> Result<Self, SelectorError> {
        let mut requirements = Vec::new();
        for term in text.split(',').map(str::trim) {
            let (name, test) = match term.strip_prefix('!') {
                Some(name) => (name, Test::Absent),
                None => (term, Test::Present),
            };
            if !is_dns_label(name) {
                return Err(SelectorError::Namespace(name.into()));
            }
            let key = keys::tree_label(name);
            requirements.push(Requirement { key, test });
        }
        let subtrees = requirements.iter().filter(|r| r.test == Test::Present);
        if subtrees.count() > 1 {
            return Err(SelectorError::SeveralSubtrees);
        }
        Ok(Self(requirements))
    }

    /// Adds the requirements of `other`.
    pub fn and(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Returns the namespaces whose tree labels the selector tests.
    pub fn namespaces(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|requirement| keys::tree_label_ancestor(&requirement.key))
    }

    /// Returns the label keys that every match must have, each with its allowed values (empty if
    /// any value will do). An index needs to look up only one of these keys.
    pub fn demands(&self) -> impl Iterator<Item = (&str, &[String])> {
        self.0.iter().filter_map(|Requirement { key, test }| match test {
            Test::In(values) => Some((key.as_str(), values.as_slice())),
            Test::Present => Some((key.as_str(), &[][..])),
            Test::Absent | Test::NotIn(_) => None,
        })
    }

    /// Whether the selector tests only tree labels.
    pub fn tests_only_the_tree(&self) -> bool {
        self.namespaces().count() == self.0.len()
    }

    /// Whether the selector has no requirements.
    pub fn selects_everything(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether these labels meet every requirement.
    pub fn matches(&self, labels: &StringMap) -> bool {
        self.0.iter().all(|Requirement { key, test }| {
            let value = labels.get(key);
            match test {
                Test::Present => value.is_some(),
                Test::Absent => value.is_none(),
                Test::In(values) => value.is_some_and(|value| values.contains(value)),
                Test::NotIn(values) => value.is_none_or(|value| !values.contains(value)),
            }
        })
    }
}

/// Parses a boolean in Go's spellings, as in the `none` and `all` annotations and in flags.
pub fn parse_bool(text: &str) -> Result<bool, SelectorError> {
    match text {
        "1" | "t" | "T" | "true" | "TRUE" | "True" => Ok(true),
        "0" | "f" | "F" | "false" | "FALSE" | "False" => Ok(false),
        _ => Err(SelectorError::Boolean(text.into())),
    }
}

fn parse_term(term: &str) -> Result<Requirement, SelectorError> {
    let malformed = || SelectorError::Term(term.into());
    let (key, test) = if term.is_empty() || term.contains("!=") || term.contains(['<', '>']) {
        return Err(malformed());
    } else if let Some((head, set)) = term.split_once('(') {
        let set = set.strip_suffix(')').ok_or_else(malformed)?;
        let values = set.split(',').map(|value| value.trim().to_owned()).collect();
        match head.trim_end().rsplit_once(char::is_whitespace) {
            Some((key, "in")) => (key, Test::In(values)),
            Some((key, "notin")) => (key, Test::NotIn(values)),
            _ => return Err(malformed()),
        }
    } else if let Some((key, value)) = term.split_once("==").or_else(|| term.split_once('=')) {
        (key, Test::In(vec![value.trim().to_owned()]))
    } else if let Some(key) = term.strip_prefix('!') {
        (key, Test::Absent)
    } else {
        (term, Test::Present)
    };
    Requirement::new(key.trim(), test)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels() -> StringMap {
        StringMap::from([
            ("env".into(), "prod".into()),
            ("blank".into(), String::new()),
            (keys::tree_label("org"), "1".into()),
        ])
    }

    #[test]
    fn label_selectors_match() {
        for (text, expected) in [
            ("env=prod", true),
            (" env == prod ", true),
            ("env=dev", false),
            ("blank=", true),
            ("env in (dev, prod),blank", true),
            ("env in(dev)", false),
            ("env notin (prod)", false),
            ("tier notin (web)", true),
            ("env, ! tier", true),
            ("!env", false),
            (" ", true),
        ] {
            let selector = Selector::parse(text).unwrap();
            assert_eq!(selector.matches(&labels()), expected, "{text}");
        }
    }

    #[test]
    fn label_selectors_are_refused_with_the_part_at_fault() {
        use SelectorError::{Key, Term, Value};
        for (text, expected) in [
            ("env!=prod", Term("env!=prod".into())),
            ("n>1", Term("n>1".into())),
            ("env,", Term(String::new())),
            ("env in (a", Term("env in (a".into())),
            ("env within (a)", Term("env within (a)".into())),
            ("env=a b", Value("a b".into())),
            ("!env=a", Key("!env".into())),
            ("a b", Key("a b".into())),
        ] {
            assert_eq!(Selector::parse(text), Err(expected), "{text}");
        }
    }

    #[test]
    fn tree_selectors_match() {
        for (text, expected) in [("org", true), ("org, !x", true), ("!org", false), ("x", false)] {
            let selector = Selector::parse_tree(text).unwrap();
            assert_eq!(selector.matches(&labels()), expected, "{text}");
        }
    }

    #[test]
    fn tree_selectors_are_refused_with_the_part_at_fault() {
        use SelectorError::{Namespace, SeveralSubtrees};
        assert_eq!(Selector::parse_tree("a,"), Err(Namespace(String::new())));
        assert_eq!(Selector::parse_tree(" "), Err(Namespace(String::new())));
        assert_eq!(Selector::parse_tree("!A"), Err(Namespace("A".into())));
        assert_eq!(Selector::parse_tree("a,b"), Err(SeveralSubtrees));
    }
}
