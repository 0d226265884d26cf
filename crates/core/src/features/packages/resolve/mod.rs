//! Works out from the installs what each may have, and what each CRD should be.
//!
//! Installs are evaluated in order: those with a record first, then the oldest. Each is checked
//! against the CRDs as the earlier ones will leave them, so the newcomer always loses a conflict.

mod crd_state;
mod verdict;

use std::collections::{BTreeMap, BTreeSet};

use coppice_api::{Name, package::Claim};
use jiff::Timestamp;

use crate::state::{
    Model,
    packages::{
        Answer, Bundle, Install, InstallId, Question, Reply, Resolution, Shape, Stored, Target,
        Topic, check_succession,
    },
};

/// What is known of a CRD in the cluster.
#[derive(Clone, Copy)]
enum Lookup<'a> {
    Absent,
    /// The CRD, and the time at which it was read.
    Found(&'a Stored, Timestamp),
    Unread,
    Unreadable(&'a str),
}

/// An install's dependency on some versions of a CRD.
struct Use<'a> {
    install: &'a InstallId,
    versions: &'a [String],
}

struct Resolver<'a> {
    model: &'a Model,
    resolution: Resolution,
    uses: BTreeMap<&'a Name, Vec<Use<'a>>>,
    /// The Package that each install will move to, if its CRDs allow.
    bound_for: BTreeMap<&'a InstallId, &'a Name>,
    /// The Packages whose controllers each namespace has, or is about to.
    controllers: BTreeMap<&'a Name, Vec<(&'a InstallId, &'a Bundle)>>,
}

pub(crate) fn resolve(model: &Model) -> Resolution {
    let mut resolver = Resolver {
        model,
        resolution: Resolution::default(),
        uses: BTreeMap::new(),
        bound_for: BTreeMap::new(),
        controllers: BTreeMap::new(),
    };
    let with_package =
        |(id, install)| (id, install, verdict::requested_package(model, id, install));
    let mut installs: Vec<_> = model.packages.installs().map(with_package).collect();
    installs.sort_by_key(|&(_, install, _)| (install.record().is_none(), &install.created_at));
    for (id, install, requested) in &installs {
        resolver.keep_holdings(id, install, requested.as_ref().ok().copied());
    }
    for (id, install, requested) in installs.iter().filter(|(_, install, _)| !install.terminating())
    {
        if let Ok(bundle) = requested
            && resolver.own_obstacle(id, install, bundle).is_none()
        {
            resolver.bound_for.insert(id, &bundle.record.package);
        }
    }
    for (id, install, requested) in installs {
        let verdict = match requested {
            _ if install.terminating() => resolver.evaluate_deletion(id, install),
            Ok(bundle) => resolver.evaluate(id, install, bundle),
            Err(refusal) => refusal,
        };
        resolver.resolution.verdicts.insert(id.clone(), verdict);
    }
    let ours = model.definitions.iter().filter(|(_, definition)| definition.is_packaged);
    let named = resolver.resolution.targets.keys();
    for name in ours.map(|(name, _)| name).chain(named).cloned().collect::<BTreeSet<Name>>() {
        resolver.target(&name).crd_state = resolver.crd_state(&name);
    }
    resolver.resolution
}

fn claim(id: &InstallId, install: &Install) -> Claim {
    let InstallId { namespace, name } = id.clone();
    Claim { namespace, name, uid: Name::from(&*install.preconditions.uid) }
}

impl<'a> Resolver<'a> {
    /// Registers what an install already holds, which it keeps even if its request is refused.
    fn keep_holdings(
        &mut self,
        id: &'a InstallId,
        install: &'a Install,
        requested: Option<&'a Bundle>,
    ) {
        let Some(record) = install.record() else {
            // An install's claim on a CRD is written before its record, and counts from then on.
            for used in requested.into_iter().flat_map(|bundle| &bundle.record.definitions) {
                if matches!(self.look_up(&used.name), Lookup::Found(stored, _) if stored.claims.contains(&claim(id, install)))
                {
                    self.rely(&used.name, Use { install: id, versions: &used.versions });
                }
            }
            return;
        };
        for used in &record.definitions {
            self.rely(&used.name, Use { install: id, versions: &used.versions });
            let target = self.target(&used.name);
            if install.terminating() {
                target.draining.get_or_insert_with(|| id.clone());
            } else {
                target.claims.insert(claim(id, install));
            }
        }
        let bundle = self.model.packages.bundle_of(record);
        self.controllers
            .entry(&id.namespace)
            .or_default()
            .extend(bundle.map(|bundle| (id, bundle)));
    }

    fn rely(&mut self, definition: &'a Name, reliance: Use<'a>) {
        self.uses.entry(definition).or_default().push(reliance);
    }

    fn target(&mut self, name: &Name) -> &mut Target {
        self.resolution.targets.entry(name.clone()).or_default()
    }

    fn ask(&mut self, question: Question, not_before: Option<Timestamp>) -> Option<&'a Answer> {
        let answer = self.model.packages.answers.get(&question);
        self.resolution.questions.insert(question, not_before);
        answer
    }

    fn look_up(&mut self, name: &Name) -> Lookup<'a> {
        let Some(definition) = self.model.definitions.get(name) else { return Lookup::Absent };
        let question =
            Question { definition: name.clone(), topic: Topic::Body(definition.revision) };
        self.target(name).basis = Some(question.clone());
        match self.ask(question, None) {
            Some(Answer { reply: Reply::Body(stored), at, .. }) => Lookup::Found(stored, *at),
            Some(Answer { reply: Reply::Failed(cause), .. }) => Lookup::Unreadable(cause),
            _ => Lookup::Unread,
        }
    }

    /// Looks for an object of the CRD, in one namespace or in all, and returns that object's
    /// namespace. The outer `None` means that the list has not been answered yet.
    fn find_object(
        &mut self,
        stored: &Stored,
        namespace: Option<&Name>,
        not_before: Option<Timestamp>,
    ) -> Option<Result<Option<&'a Name>, &'a str>> {
        if stored.unserved.is_some() {
            return Some(Ok(None));
        }
        let Some(resource) = stored.shape.resource() else {
            return Some(Err("it serves no version"));
        };
        let (revision, namespace) = (stored.preconditions.revision, namespace.cloned());
        let topic = Topic::FindObject { revision, resource: resource.into(), namespace };
        let question = Question { definition: stored.metadata.name.clone(), topic };
        match &self.ask(question, not_before)?.reply {
            Reply::Clear => Some(Ok(None)),
            Reply::Occupied(namespace) => Some(Ok(Some(namespace))),
            Reply::Failed(cause) => Some(Err(cause)),
            Reply::Body(_) => None,
        }
    }

    fn compare(&mut self, old: &Shape, new: &Shape) -> Result<(), String> {
        let pair = [old.digest, new.digest];
        let earlier = self.model.packages.resolution.comparisons.get(&pair);
        let compare = || earlier.cloned().unwrap_or_else(|| check_succession(old, new));
        self.resolution.comparisons.entry(pair).or_insert_with(compare).clone()
    }
}
