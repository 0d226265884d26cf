//! Indexes that let a change be handled without scanning every Tenant or TenantOwner.

use std::{
    borrow::Borrow,
    collections::{BTreeMap, BTreeSet},
};

use coppice_api::{Name, Selector, StringMap};

/// A map from each key to a set of names.
#[derive(Debug)]
pub(crate) struct Index<K>(BTreeMap<K, BTreeSet<Name>>);

impl<K> Default for Index<K> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Ord> Index<K> {
    /// Returns the names under `key`, sorted.
    pub fn get<Q: Ord + ?Sized>(&self, key: &Q) -> impl Iterator<Item = &Name> + use<'_, K, Q>
    where
        K: Borrow<Q>,
    {
        self.0.get(key).into_iter().flatten()
    }

    /// Returns the entries whose key is `first` or greater, in order.
    pub fn onwards(&self, first: K) -> impl Iterator<Item = (&K, &BTreeSet<Name>)> {
        self.0.range(first..)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Moves `name` from some keys to others.
    pub fn refile(
        &mut self,
        name: &Name,
        from: impl IntoIterator<Item = K>,
        to: impl IntoIterator<Item = K>,
    ) {
        for key in from {
            if self.0.get_mut(&key).is_some_and(|names| names.remove(name) && names.is_empty()) {
                self.0.remove(&key);
            }
        }
        for key in to {
            self.0.entry(key).or_default().insert(name.clone());
        }
    }
}

/// A fact about a set of labels. A selector is indexed by a term that it requires, and a label set
/// by all its terms, so the two can match only if they share a term.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Term {
    Labelled,
    Key(Name),
    Pair(Name, Name),
}

impl Term {
    pub fn all_of(labels: &StringMap) -> Vec<Self> {
        let of_label = |(key, value): (&String, &String)| {
            let key = Name::from(&**key);
            [Self::Key(key.clone()), Self::Pair(key, value.as_str().into())]
        };
        let any = (!labels.is_empty()).then_some(Self::Labelled);
        labels.iter().flat_map(of_label).chain(any).collect()
    }
}

impl Index<Term> {
    /// Returns terms such that everything `selector` matches has one of them. Among the selector's
    /// requirements, it picks the one with the fewest names in this index.
    pub fn rarest(&self, selector: &Selector) -> Vec<Term> {
        let terms = |(key, values): (&str, &[String])| match values {
            [] => vec![Term::Key(key.into())],
            _ => values.iter().map(|v| Term::Pair(key.into(), v.as_str().into())).collect(),
        };
        let filed = |terms: &Vec<Term>| -> usize {
            terms.iter().filter_map(|term| self.0.get(term)).map(BTreeSet::len).sum()
        };
        selector.demands().map(terms).min_by_key(filed).unwrap_or_else(|| vec![Term::Labelled])
    }
}
