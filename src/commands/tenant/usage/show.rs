//! Prints usage as a table with bars, or as CSV.

use anyhow::Result;
use coppice_api::{Quantity, ResourceList};

use super::report::{RESOURCES, TenantUsage};
use crate::cli::output::table;

const BAR_WIDTH: usize = 20;

pub fn text(tenants: &[TenantUsage], with_namespaces: bool) -> String {
    let rows = tenants.iter().flat_map(|TenantUsage { name, used, hard, .. }| {
        RESOURCES.map(|resource| {
            let (used, hard) =
                (used.get(resource).copied().unwrap_or_default(), hard.get(resource));
            let (limit, bar) =
                hard.map_or(("-".into(), String::new()), |&it| (it.to_string(), bar(used, it)));
            vec![name.to_string(), resource.into(), used.to_string(), limit, bar]
        })
    });
    let totals = table(&["TENANT", "RESOURCE", "USED", "QUOTA", ""], rows);
    if !with_namespaces {
        return totals;
    }
    let rows = tenants.iter().flat_map(|tenant| &tenant.namespaces).map(|it| {
        let cells = RESOURCES.map(|resource| {
            let used = it.used.get(resource).copied().unwrap_or_default();
            it.hard.get(resource).map_or_else(|| used.to_string(), |hard| format!("{used}/{hard}"))
        });
        [format!("{}{}", "  ".repeat(it.depth), it.name)].into_iter().chain(cells).collect()
    });
    let headings = ["SUBTREE", "CPU", "MEMORY", "CPU LIMITS", "MEMORY LIMITS", "STORAGE", "PODS"];
    format!("{totals}\n{}", table(&headings, rows))
}

fn bar(used: Quantity, hard: Quantity) -> String {
    // A limit of zero leaves no room.
    let share = if hard > Quantity::ZERO { used.share_of(hard) } else { 1.0 };
    let full = ((share * BAR_WIDTH as f64) as usize).min(BAR_WIDTH);
    format!("{}{} {:.0}%", "█".repeat(full), "░".repeat(BAR_WIDTH - full), (share * 100.0).floor())
}

/// Amounts are plain numbers of cores, bytes and Pods, so that a spreadsheet can add them. A row
/// without a namespace is a tenant's total.
pub fn csv(tenants: &[TenantUsage], with_namespaces: bool) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(["tenant", "namespace", "resource", "used", "hard"])?;
    let number = |amounts: &ResourceList, resource: &str| {
        amounts.get(resource).map(|it| it.share_of(Quantity::ONE).to_string()).unwrap_or_default()
    };
    for tenant in tenants {
        let below = tenant.namespaces.iter().filter(|_| with_namespaces);
        let below = below.map(|it| (it.name.as_str(), &it.used, &it.hard));
        for (namespace, used, hard) in [("", &tenant.used, &tenant.hard)].into_iter().chain(below) {
            for resource in RESOURCES {
                // The names are DNS labels, so none can begin a formula.
                let [used, hard] = [used, hard].map(|amounts| number(amounts, resource));
                writer.write_record([&tenant.name, namespace, resource, &used, &hard])?;
            }
        }
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bar_is_full_only_at_the_limit_and_never_overflows() {
        let drawn = |used: &str, hard: &str| bar(used.parse().unwrap(), hard.parse().unwrap());
        assert_eq!(drawn("999m", "1"), format!("{}░ 99%", "█".repeat(19)));
        assert_eq!(drawn("3Gi", "1Gi"), format!("{} 300%", "█".repeat(20)));
        assert_eq!(drawn("0", "0"), format!("{} 100%", "█".repeat(20)));
    }
}
