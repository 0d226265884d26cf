//! Plans the requests that find out what the watches do not show.

use std::sync::Arc;

use coppice_api::{Name, Resource};
use serde_json::json;

use super::definition::manifest;
use crate::{
    plan::{View, Write},
    state::{
        Model,
        packages::{Question, Topic},
    },
    types::{Request, Verb},
};

/// Returns the request for a question, while the question is unanswered or due for a retry.
pub(crate) fn plan_question(view: View<'_>, question: &Question) -> Option<Write> {
    let store = &view.model.packages;
    let mut not_before = *store.resolution.questions.get(question)?;
    if let Some(answer) = store.answers.get(question) {
        not_before = not_before.max(Some(answer.retry?.1));
    }
    if let Topic::Existence { .. } = question.topic {
        not_before = not_before.max(Some(view.progress.late_applies_until()));
    }
    let request = request(view.model, question)?;
    Some(Write { request, not_before, ..Write::new(view.model, &question.key(), Verb::List)? })
}

fn request(model: &Model, Question { subject, topic }: &Question) -> Option<Request> {
    let to = |resource: &Arc<Resource>, namespace: &Option<Name>, verb: Verb| {
        Some(Request { resource: Arc::clone(resource), namespace: namespace.clone(), verb })
    };
    let in_cluster = |resource: Resource, verb: Verb| to(&resource.into(), &None, verb);
    let name = subject.clone();
    match topic {
        Topic::Body(_) | Topic::Names(_) => in_cluster(Resource::definitions(), Verb::Read(name)),
        Topic::Grace(_) => in_cluster(Resource::definitions(), Verb::Find(name)),
        Topic::DryRun { package, .. } => {
            let offered = model.packages.bundle(package)?.definitions.get(&name)?;
            let body = manifest(&name, offered, &offered.labels, &offered.annotations);
            in_cluster(Resource::definitions(), Verb::TryCreate(body.into()))
        }
        Topic::FindObject { resource, namespace, except, .. } => {
            to(resource, namespace, if except.is_empty() { Verb::ListOne } else { Verb::List })
        }
        Topic::Rewrite { watch, object, .. } => {
            let watch = model.temporary.get(*watch)?;
            let patch = json!({"metadata": watch.to_rewrite.get(object)?.to_json()});
            to(
                &watch.state.resource,
                &object.namespace,
                Verb::Patch(object.name.clone(), patch.into()),
            )
        }
        Topic::Content { index, .. } => match model.packages.outline(&name)?.parts().get(*index) {
            Some(part) => in_cluster(Resource::package_parts(), Verb::Read(part.clone())),
            None => in_cluster(Resource::packages(), Verb::Read(name)),
        },
        Topic::Existence { resource, namespace } => to(resource, namespace, Verb::Read(name)),
    }
}
