//! `coppice who-can` and `coppice access`

pub mod of_subject;
pub mod who_can;

use anyhow::{Context, Result};
use coppice_api::{Name, Resource};
use coppice_audit::access::{Grant, Holding, Rbac};
use coppice_client::Cluster;

use crate::cli::{output::table, tree::list_all};

/// How many of a binding's namespaces a table names.
const SHOWN: usize = 5;

pub async fn read_rbac(cluster: &Cluster) -> Result<Rbac> {
    let kinds = [
        Resource::roles(),
        Resource::role_bindings(),
        Resource::cluster_roles(),
        Resource::cluster_role_bindings(),
    ];
    let objects = list_all(cluster, kinds, None)
        .await
        .context("this needs the right to list all roles and bindings")?;
    let mut rbac = Rbac::default();
    objects.into_iter().for_each(|(kind, object)| rbac.add(&kind, object));
    Ok(rbac)
}

fn names(namespaces: &[Name]) -> String {
    let shown = Vec::from_iter(namespaces.iter().take(SHOWN).map(Name::as_str)).join(",");
    match namespaces.len().saturating_sub(SHOWN) {
        _ if namespaces.is_empty() => "<all>".into(),
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

pub fn holdings_table<'a>(holdings: impl IntoIterator<Item = &'a Holding>) -> String {
    let row = |Holding { grant, namespaces, .. }: &Holding| {
        let Grant { via, subject, origin, binding, role, .. } = grant;
        let held_as = via.as_ref().map_or(subject.to_string(), ToString::to_string);
        vec![
            format!("{} {}", role.kind, role.name),
            names(namespaces),
            origin.to_string(),
            binding.name.to_string(),
            held_as,
        ]
    };
    table(&["ROLE", "NAMESPACES", "FROM", "BINDING", "AS"], holdings.into_iter().map(row))
}
