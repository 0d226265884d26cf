//! `reparent`, `adopt` and `release`, which change a namespace's anchor and keep the namespace.

mod plan;

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use coppice_api::{Name, json::text, keys};
use coppice_client::{Cluster, Failure};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::anchor;
use crate::cli::{
    flags::parse_namespace,
    output::object_list,
    retry::{Backoff, CATCH_UP, lost_race, retrying},
    writer::{Address, WriteArgs, Writer},
};
use plan::{Goal, PREVIOUS_PARENT, Step, Subject};

#[derive(clap::Args)]
#[group(id = "handover")]
pub struct Args {
    /// The namespace that changes hands
    #[arg(value_name = "NAMESPACE", value_parser = parse_namespace)]
    subject: Name,

    #[command(flatten)]
    write: WriteArgs,
}

#[derive(clap::Args)]
pub struct ReparentArgs {
    /// The new parent
    #[arg(short, long, value_parser = parse_namespace)]
    parent: Name,

    #[command(flatten)]
    handover: Args,
}

pub async fn reparent(cluster: &Cluster, args: ReparentArgs) -> Result<ExitCode> {
    reach(cluster, &Goal::Reparent(args.parent), args.handover).await
}

pub async fn adopt(cluster: &Cluster, parent: &Name, args: Args) -> Result<ExitCode> {
    reach(cluster, &Goal::Adopt(parent.clone()), args).await
}

pub async fn release(cluster: &Cluster, args: Args) -> Result<ExitCode> {
    reach(cluster, &Goal::Release, args).await
}

/// A plan being carried out.
struct Handover {
    /// The namespace as it was last read or written.
    subject: Subject,
    created: Option<Value>,
}

async fn reach(cluster: &Cluster, goal: &Goal, args: Args) -> Result<ExitCode> {
    let (writer, name) = (Writer::new(cluster, args.write), &args.subject);
    let attempt = async || {
        let subject = Subject::read(cluster, name).await?;
        let steps = subject.plan(cluster, goal).await?;
        let mut handover = Handover { subject, created: None };
        handover.check(writer, &steps).await?;
        handover.run(writer, &steps).await?;
        Ok(handover)
    };
    let Handover { subject, created } = retrying(lost_race, attempt).await?;

    writer.say(&match goal {
        Goal::Reparent(parent) | Goal::Adopt(parent) => {
            format!("Namespace {name:?} is a subnamespace of {parent:?}")
        }
        Goal::Release => format!("Namespace {name:?} is a full namespace"),
    });
    writer.finish(&object_list(&[subject.object].into_iter().chain(created).collect::<Vec<_>>()))
}

/// Whether an error may only mean that admission or RBAC has not yet seen the new annotation.
fn is_lagging(failure: &Failure) -> bool {
    match failure.error.code() {
        Some(503) => true,
        // An exceeded quota is also Forbidden, but waiting does not fix it.
        Some(403) => !failure.to_string().contains("exceeded"),
        Some(409) => !failure.is_already_exists(),
        _ => false,
    }
}

impl Handover {
    /// Checks that every step is allowed before the first one is taken.
    async fn check(&self, writer: Writer<'_>, steps: &[Step]) -> Result<()> {
        let name = &self.subject.name;
        for step in steps {
            let (verb, address) = match step {
                Step::Annotate { .. } | Step::ForgetPrevious => ("patch", Address::namespace(name)),
                Step::CreateAnchor { parent, .. } => ("create", Address::anchor(parent, name)),
                Step::DeleteAnchor { parent, .. } => ("delete", Address::anchor(parent, name)),
            };
            writer.require(verb, &address).await?;
        }
        // Dry-run the annotation so that admission checks the move, unless it is the first step.
        for step in steps.iter().skip(1) {
            if let Step::Annotate { parent, previous } = step {
                self.annotate(writer.rehearsal(), parent.as_ref(), previous.as_ref()).await?;
            }
        }
        Ok(())
    }

    async fn run(&mut self, writer: Writer<'_>, steps: &[Step]) -> Result<()> {
        for (index, step) in steps.iter().enumerate() {
            let writer = if index == 0 { writer } else { writer.dependent() };
            let done = match step {
                // Do not retry this step alone, since a changed namespace may need a new plan.
                Step::Annotate { .. } => self.take(writer, step).await,
                _ => retrying(is_lagging, async || self.take(writer, step).await).await,
            };
            let message = match index {
                0 => done?,
                _ => done.context("stopped partway, and the steps so far stand; remove the cause and run the same command again, or move the namespace back")?,
            };
            message.inspect(|message| writer.say(message));
        }
        Ok(())
    }

    /// Takes one step, and returns the message for the user.
    async fn take(&mut self, writer: Writer<'_>, step: &Step) -> Result<Option<String>> {
        let name = self.subject.name.clone();
        Ok(Some(match step {
            Step::Annotate { parent, previous } => {
                self.subject.object =
                    self.annotate(writer, parent.as_ref(), previous.as_ref()).await?;
                self.subject.parent = parent.clone();
                match parent {
                    Some(parent) => format!("Marked {name:?} as a subnamespace of {parent:?}"),
                    None => format!("Unmarked {name:?} as a subnamespace"),
                }
            }
            Step::CreateAnchor { parent, spec, expires_at } => {
                let (address, mut content) =
                    (Address::anchor(parent, &name), anchor::content(spec));
                // The new anchor gets the time that was left, and at least enough to finish.
                if let Some(deadline) = expires_at {
                    let minutes = deadline.duration_since(Timestamp::now()).as_mins().max(10) + 1;
                    let left = format!("{}h{}m", minutes / 60, minutes % 60);
                    json_patch::merge(&mut content, &anchor::expiring(&left));
                }
                self.created = Some(writer.save(&address, None, &content).await?);
                format!("Created anchor {name:?} in {parent:?}")
            }
            Step::DeleteAnchor { parent, uid } => {
                let parent_now = self.look_again(writer).await?.parent;
                ensure!(
                    parent_now.as_ref() != Some(parent),
                    "someone has made {name:?} a subnamespace of {parent:?} again, so its anchor stays"
                );
                delete_and_wait(writer, &Address::anchor(parent, &name), uid).await?;
                format!("Deleted anchor {name:?} in {parent:?}")
            }
            Step::ForgetPrevious => {
                let now = self.look_again(writer).await?;
                // If the parent has changed, the annotation belongs to someone else's move.
                if now.parent == self.subject.parent {
                    let (address, removal) =
                        (Address::namespace(&name), json!({PREVIOUS_PARENT: null}));
                    self.subject.object = writer.annotate(&address, &now.object, &removal).await?;
                }
                return Ok(None);
            }
        }))
    }

    async fn annotate(
        &self,
        writer: Writer<'_>,
        parent: Option<&Name>,
        previous: Option<&Name>,
    ) -> Result<Value> {
        let annotations = json!({keys::SUBNAMESPACE_OF: parent, PREVIOUS_PARENT: previous});
        let Subject { name, object, .. } = &self.subject;
        writer.annotate(&Address::namespace(name), object, &annotations).await
    }

    /// Rereads the namespace. A dry run returns it as the steps so far would have left it.
    async fn look_again(&self, writer: Writer<'_>) -> Result<Subject> {
        if writer.is_dry() {
            return Ok(self.subject.clone());
        }
        Subject::read(writer.cluster, &self.subject.name).await
    }
}

/// Deletes an anchor and waits for it to go, as moving the namespace back is unsafe until then.
async fn delete_and_wait(writer: Writer<'_>, anchor: &Address<'_>, uid: &str) -> Result<()> {
    let is_there = async || {
        let found = writer.cluster.get(anchor.path()).await?;
        anyhow::Ok(found.is_some_and(|found| text(&found, "/metadata/uid") == uid))
    };
    if let Err(error) = writer.delete(anchor, Some(uid)).await {
        return if is_there().await? { Err(error) } else { Ok(()) };
    }
    let mut backoff = Backoff::new(CATCH_UP);
    while !writer.is_dry() && is_there().await? {
        ensure!(backoff.wait().await, "a finalizer still holds the old anchor");
    }
    Ok(())
}
