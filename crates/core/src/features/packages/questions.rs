//! Plans the reads and dry runs that find out what the metadata-only watch of CRDs does not show.

use super::definition::manifest;
use crate::{
    plan::Write,
    state::{
        Model,
        packages::{Question, Topic},
    },
    types::Verb,
};

/// Returns the request for a question, while the question is unanswered or due for a retry.
pub(crate) fn plan_question(model: &Model, question: &Question) -> Option<Write> {
    let store = &model.packages;
    let earliest = *store.resolution.questions.get(question)?;
    let not_before = match store.answers.get(question) {
        Some(answer) => Some(answer.retry?.1).max(earliest),
        None => earliest,
    };
    let name = &question.definition;
    let verb = match &question.topic {
        Topic::Body(_) => Verb::Read(name.clone()),
        Topic::DryRun { package, .. } => {
            let offered = store.bundle(package)?.definitions.get(name)?;
            Verb::TryCreate(manifest(name, offered, &offered.labels, &offered.annotations).into())
        }
        Topic::FindObject { .. } => Verb::ListOne,
    };
    let mut write = Write::new(model, &question.key(), verb)?;
    if let Topic::FindObject { resource, namespace, .. } = &question.topic {
        (write.request.resource, write.request.namespace) = (resource.clone(), namespace.clone());
    }
    Some(Write { not_before, ..write })
}
