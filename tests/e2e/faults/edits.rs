//! Users at work: random edits, and a record of those that the server took.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use fastrand::Rng;

use super::{
    oracle::{self, NONE, SELECT, TREE_SELECT, tree_label},
    world::{Fact, Facts, KINDS, Place, Slot, World, differing, untyped},
};
use crate::harness::*;

/// So few that sources often shadow each other and collide with users' own objects.
const NAMES: [&str; 2] = ["a", "b"];
const MOST_NAMESPACES: usize = 14;

/// Whether edits face the webhooks.
#[derive(Clone, Copy, PartialEq)]
pub enum Admission {
    /// Some get past, as in a race, which is how collisions come about.
    Mostly,
    /// For when a review would wait seconds for a controller that cannot catch up.
    Bypassed,
}

pub struct Users {
    api: Api,
    prefix: String,
    pub rng: Rng,
    pub admission: Admission,
    /// The kinds that the server has at the moment.
    pub kinds: Vec<Kind>,
    /// Namespaces that random edits leave alone.
    pub reserved: BTreeSet<String>,
    /// What the cluster should hold of theirs.
    pub world: World,
    /// The copies that some edit has called for, changed or withdrawn.
    pub touched: BTreeSet<Slot>,
    pub accepted: usize,
    expected: Facts,
    serial: usize,
}

impl Users {
    pub fn new(api: Api, prefix: &str, rng: Rng) -> Self {
        Self {
            api,
            prefix: prefix.into(),
            rng,
            admission: Admission::Bypassed,
            kinds: KINDS.into(),
            reserved: BTreeSet::new(),
            world: World::default(),
            touched: BTreeSet::new(),
            accepted: 0,
            expected: Facts::new(),
            serial: 0,
        }
    }

    /// Makes one random edit. It may be refused, and then changes nothing.
    pub fn edit(&mut self) {
        let namespace = self.pick(|_, _| true).unwrap();
        let result = match self.rng.u8(..20) {
            0..4 => self.move_one(),
            4..6 if self.world.places.len() < MOST_NAMESPACES => {
                let serial = self.next_serial();
                self.anchor(&namespace, &format!("{}sub{serial}", self.prefix))
            }
            6 => self.drop_an_anchor(),
            7..11 => self.delete_one(),
            _ => {
                let kind = *self.rng.choice(&self.kinds).unwrap();
                let slot = Slot::new(kind, &namespace, self.rng.choice(NAMES).unwrap());
                let selector = self.selector();
                self.put(&slot, selector)
            }
        };
        if let Err(Refusal { code, message }) = result {
            println!("  refused with {code}: {message}");
        }
    }

    pub fn edits(&mut self, count: usize) {
        (0..count).for_each(|_| self.edit());
    }

    /// Notes a change that has been made to the cluster, and the copies that it bears on.
    pub fn record(&mut self, change: impl FnOnce(&mut World)) {
        change(&mut self.world);
        let expected = oracle::expected(&self.world);
        for fact in differing(&self.expected, &expected) {
            if let Fact::Copy(slot) = fact {
                self.touched.insert(slot.clone());
            }
        }
        self.expected = expected;
        self.accepted += 1;
    }

    pub fn record_deletion(&mut self, namespace: &str) {
        self.record(|world| {
            world.places.remove(namespace);
            world.objects.retain(|slot, _| slot.namespace != namespace);
        });
    }

    pub fn namespace(&mut self, name: &str) {
        let uid = text(&self.api.exempt().create(NAMESPACE, name, json!({}))["metadata"]["uid"]);
        self.record(|world| {
            drop(world.places.insert(name.into(), Place::Full { uid, parent: None }))
        });
    }

    pub fn set_parent(&mut self, name: &str, to: Option<&str>) -> Result<(), Refusal> {
        println!("move {name} to {to:?}");
        self.client().try_set_parent(name, to.unwrap_or_default())?;
        self.record(|world| {
            if let Some(Place::Full { parent, .. }) = world.places.get_mut(name) {
                *parent = to.map(str::to_owned);
            }
        });
        Ok(())
    }

    pub fn anchor(&mut self, parent: &str, name: &str) -> Result<(), Refusal> {
        println!("anchor {name} in {parent}");
        let anchor = self.client().try_create(ANCHOR, &format!("{parent}/{name}"), json!({}))?;
        let place =
            Place::Anchored { uid: text(&anchor["metadata"]["uid"]), parent: parent.into() };
        self.record(|world| drop(world.places.insert(name.into(), place)));
        Ok(())
    }

    /// Creates or changes a user's object. Its content is like no other's.
    pub fn put(&mut self, slot: &Slot, selector: Option<(&str, String)>) -> Result<(), Refusal> {
        println!("put {} {} with {selector:?}", slot.plural, slot.address());
        let value = format!("v{}", self.next_serial());
        let mut object = match slot.plural {
            "configmaps" | "secrets" => json!({"data": {"k": BASE64_STANDARD.encode(&value)}}),
            "roles" => json!({"rules": [
                {"apiGroups": [""], "resources": ["pods"], "verbs": ["get"], "resourceNames": [value]},
            ]}),
            "rolebindings" => json!({"subjects": [{"kind": "User", "name": value}]}),
            _ => json!({"spec": {"k": value}}),
        };
        object["metadata"] = json!({"labels": {"k": value}, "annotations": {"k": value}});
        let exists = self.world.objects.contains_key(slot);
        if exists {
            self.assert_intact(slot);
            for key in [NONE, SELECT, TREE_SELECT] {
                object["metadata"]["annotations"][key] = Value::Null;
            }
        } else if slot.plural == BINDING.1 {
            // A copy cannot be updated from one of these to the other.
            let role = self.rng.choice(["view", "edit"]);
            object["roleRef"] = json!({"kind": "ClusterRole", "name": role});
        }
        if let Some((key, selector)) = selector {
            object["metadata"]["annotations"][key] = json!(selector);
        }
        let write = if exists { Api::try_patch } else { Api::try_create };
        let stored = untyped(write(&self.client(), slot.kind(), &slot.address(), object)?);
        self.record(|world| drop(world.objects.insert(slot.clone(), stored)));
        Ok(())
    }

    pub fn delete(&mut self, slot: &Slot) -> Result<(), Refusal> {
        println!("delete {} {}", slot.plural, slot.address());
        self.assert_intact(slot);
        self.client().try_delete(slot.kind(), &slot.address())?;
        self.record(|world| drop(world.objects.remove(slot)));
        Ok(())
    }

    /// An edit must not cover up what was done to the object before it.
    fn assert_intact(&self, slot: &Slot) {
        let stored = untyped(self.api.get(slot.kind(), &slot.address()));
        assert_eq!(stored, self.world.objects[slot], "a user's object was lost or changed");
    }

    fn move_one(&mut self) -> Result<(), Refusal> {
        let is_full = |world: &World, name: &str| matches!(world.places[name], Place::Full { .. });
        let name = self.pick(is_full).unwrap();
        let parent = self.pick(|world, parent| !world.lineage(parent).contains(&name.as_str()));
        let parent = parent.filter(|_| self.rng.u8(..8) > 0);
        self.set_parent(&name, parent.as_deref())
    }

    fn drop_an_anchor(&mut self) -> Result<(), Refusal> {
        let leaf = self.pick(|world, name| {
            matches!(world.places[name], Place::Anchored { .. }) && world.children(name).is_empty()
        });
        let Some(name) = leaf else {
            return Ok(());
        };
        let address = format!("{}/{name}", self.world.parent(&name).unwrap());
        // The server ignores a finalizer that is added while it admits a delete, so only an `Ok`
        // anchor is sure to take its namespace along. A child that is still going would save it too.
        if !self.api.anchor_state(&address).starts_with("Ok")
            || !self.api.list(ANCHOR, &name).is_empty()
        {
            return Ok(());
        }
        println!("delete the anchor {address}");
        self.client().try_delete(ANCHOR, &address)?;
        self.record_deletion(&name);
        Ok(())
    }

    fn delete_one(&mut self) -> Result<(), Refusal> {
        let is_served = |slot: &Slot| self.kinds.iter().any(|kind| kind.1 == slot.plural);
        let slots = self.world.objects.keys().filter(|s| NAMES.contains(&&*s.name) && is_served(s));
        let slots: Vec<Slot> = slots.cloned().collect();
        self.rng.choice(slots).map_or(Ok(()), |slot| self.delete(&slot))
    }

    fn selector(&mut self) -> Option<(&'static str, String)> {
        let name = self.pick(|_, _| true)?;
        match self.rng.u8(..10) {
            0 => Some((NONE, "true".into())),
            1 => Some((TREE_SELECT, name)),
            2 | 3 => Some((TREE_SELECT, format!("!{name}"))),
            4 => Some((SELECT, format!("{}={}", tree_label(&name), self.rng.u8(..3)))),
            _ => None,
        }
    }

    fn pick(&mut self, suits: impl Fn(&World, &str) -> bool) -> Option<String> {
        let free = self.world.places.keys().filter(|name| !self.reserved.contains(*name));
        self.rng.choice(free.filter(|name| suits(&self.world, name)).collect::<Vec<_>>()).cloned()
    }

    fn client(&mut self) -> Api {
        let is_reviewed = self.rng.u8(..3) > 0 && self.admission == Admission::Mostly;
        if is_reviewed { self.api.clone() } else { self.api.exempt() }
    }

    fn next_serial(&mut self) -> usize {
        self.serial += 1;
        self.serial
    }
}
