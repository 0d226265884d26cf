//! Finds the namespaces that a source has been copied to.

use std::collections::BTreeSet;

use anyhow::Result;
use coppice_api::{
    Name, Resource,
    json::{elements, text},
    keys,
};
use coppice_client::{ApiError, Cluster, Detail, Path};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::Value;

use crate::cli::read::{PARALLEL_READS, hierarchy_path, if_allowed};

#[derive(Default)]
pub struct Copies {
    pub namespaces: BTreeSet<Name>,
    /// The descendants in which the caller may not look.
    pub closed: BTreeSet<Name>,
}

pub async fn of(
    cluster: &Cluster,
    resource: &Resource,
    home: &Name,
    name: &Name,
) -> Result<Copies> {
    let list = async |namespace: Option<&str>| -> Result<Option<Vec<Name>>, ApiError> {
        let from_home = format!("{}={home}", keys::INHERITED_FROM);
        let path = Path::of(resource, namespace).only(name).with("labelSelector", &from_home);
        let mut found = Vec::new();
        let each = |copy: Value| found.push(Name::from(text(&copy, "/metadata/namespace")));
        Ok(if_allowed(cluster.list(path, Detail::Metadata, each).await)?.map(|_| found))
    };
    if let Some(all) = list(None).await? {
        return Ok(Copies { namespaces: all.into_iter().collect(), ..Copies::default() });
    }
    // A team may not list across namespaces, so walk down its tree.
    let visit = async |namespace: Name| -> Result<_, ApiError> {
        let hierarchy = if_allowed(cluster.get(hierarchy_path(&namespace)).await)?;
        Ok((list(Some(&namespace)).await?, hierarchy, namespace))
    };
    let (mut copies, mut seen, mut level) =
        (Copies::default(), BTreeSet::from([home.clone()]), vec![home.clone()]);
    while !level.is_empty() {
        let visits = stream::iter(std::mem::take(&mut level)).map(visit).buffered(PARALLEL_READS);
        for (found, hierarchy, namespace) in visits.try_collect::<Vec<_>>().await? {
            copies.closed.extend((found.is_none() || hierarchy.is_none()).then_some(namespace));
            copies.namespaces.extend(found.into_iter().flatten());
            let hierarchy = hierarchy.flatten().unwrap_or_default();
            let children =
                elements(&hierarchy, "/status/children").iter().filter_map(Value::as_str);
            level.extend(children.map(Name::from).filter(|child| seen.insert(child.clone())));
        }
    }
    Ok(copies)
}
