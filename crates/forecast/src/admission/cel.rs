//! The API server's CEL environment, limited to what Coppice's rules use.

use std::{cell::RefCell, collections::HashMap, net::IpAddr, rc::Rc, sync::Arc};

use cel::{Context, Env, ExecutionError, Program, extensions, extractors::This};
use coppice_api::Quantity;
use ipnet::IpNet;
use serde_json::Value;

use super::rules::Caller;

pub(crate) struct Cel {
    pub caller: Caller,
    env: Arc<Env>,
    root: Context<'static, 'static>,
    programs: Rc<Programs>,
}

type Programs = RefCell<HashMap<String, Result<Rc<Program>, String>>>;

pub(crate) struct Scope<'a> {
    cel: &'a Cel,
    context: Context<'a, 'static>,
}

#[derive(Debug)]
pub(crate) enum CelError {
    /// A function rejected its argument, as `matches` does an invalid regex.
    Argument(String),
    Other(String),
}

impl Cel {
    pub fn new(caller: Caller) -> Self {
        let mut env = Env::stdlib();
        // Registering fails only on a duplicate name, and a rule would report a missing function.
        let _ = env.add_extension(extensions::strings);
        Self::with(caller, Arc::new(env), Rc::default())
    }

    /// Returns an environment for another caller, which shares the compiled programs.
    pub fn for_caller(&self, caller: Caller) -> Self {
        Self::with(caller, Arc::clone(&self.env), Rc::clone(&self.programs))
    }

    fn with(caller: Caller, env: Arc<Env>, programs: Rc<Programs>) -> Self {
        let mut root = Context::with_env(Arc::clone(&env));
        type Text = Arc<String>;
        // An authorizer is represented by its namespace, which is all that a check needs to know.
        root.add_variable_from_value("authorizer", "");
        for step in ["group", "resource", "subresource", "name"] {
            let _ = root.add_function(step, |This(namespace): This<Text>, _: Text| namespace);
        }
        let _ = root.add_function("namespace", |_: This<Text>, namespace: Text| namespace);
        let _ = root.add_function("check", move |This(namespace): This<Text>, verb: Text| {
            (caller.may)(&verb, &namespace)
        });
        let _ = root.add_function("allowed", |This(decision): This<bool>| decision);
        let _ = root.add_function("isIP", |text: Text| text.parse::<IpAddr>().is_ok());
        let _ = root.add_function("isCIDR", |text: Text| text.parse::<IpNet>().is_ok());
        let _ = root.add_function("cidr", |text: Text| text);
        let _ = root.add_function("containsIP", |This(range): This<Text>, address: Text| {
            range
                .parse::<IpNet>()
                .ok()
                .zip(address.parse::<IpAddr>().ok())
                .is_some_and(|(range, it)| range.contains(&it))
        });
        let _ = root
            .add_function("quantity", |text: Text| text.parse().map_or(f64::NAN, Quantity::as_f64));
        let _ = root.add_function("asApproximateFloat", |This(amount): This<f64>| amount);
        let _ = root.add_function("sum", |This(items): This<Arc<Vec<cel::Value>>>| -> i64 {
            items.iter().map(|it| if let cel::Value::Int(number) = it { *number } else { 0 }).sum()
        });
        Self { caller, env, root, programs }
    }

    pub fn scope(&self) -> Scope<'_> {
        Scope { cel: self, context: self.root.new_inner_scope() }
    }

    fn compile(&self, source: &str) -> Result<Rc<Program>, String> {
        if let Some(known) = self.programs.borrow().get(source) {
            return known.clone();
        }
        let program = self.env.compile(source).map(Rc::new).map_err(|error| error.to_string());
        self.programs.borrow_mut().insert(source.to_owned(), program.clone());
        program
    }
}

fn convert(json: &Value) -> cel::Value {
    match json {
        Value::Null => cel::Value::Null,
        Value::Bool(truth) => cel::Value::Bool(*truth),
        Value::Number(number) => number
            .as_i64()
            .map_or(cel::Value::Float(number.as_f64().unwrap_or(0.0)), cel::Value::Int),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(convert).collect::<Vec<_>>().into(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, it)| (key.as_str(), convert(it)))
            .collect::<HashMap<_, _>>()
            .into(),
    }
}

impl Scope<'_> {
    pub fn bind(&mut self, name: &str, json: &Value) {
        self.context.add_variable_from_value(name, convert(json));
    }

    /// Defines a policy variable. One that fails is left undefined, since the API server evaluates
    /// variables lazily and would fail only on use.
    pub fn define(&mut self, name: &str, source: &str) {
        if let Ok(value) = self.evaluate(source) {
            self.context.add_variable_from_value(format!("variables.{name}"), value);
        }
    }

    pub fn holds(&self, source: &str) -> Result<bool, CelError> {
        self.evaluate(source).map(|value| value == cel::Value::Bool(true))
    }

    pub fn text(&self, source: &str) -> Option<String> {
        match self.evaluate(source) {
            Ok(cel::Value::String(text)) => Some(text.to_string()),
            _ => None,
        }
    }

    fn evaluate(&self, source: &str) -> Result<cel::Value, CelError> {
        let program = self.cel.compile(source).map_err(CelError::Other)?;
        program.execute(&self.context).map_err(|error| match error {
            ExecutionError::FunctionError { message, .. } => CelError::Argument(message),
            // Other errors may quote a value from the object, so their text is dropped.
            _ => CelError::Other("a field is missing, or has the wrong type".into()),
        })
    }
}
