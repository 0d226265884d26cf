//! The two placeholders that a Tenant's values may have.

/// Fills in `{{ tenant.name }}` and `{{ namespace }}`. Anything else in braces is text.
pub(crate) fn expand(template: &str, tenant: &str, namespace: &str) -> String {
    let mut parts = template.split("{{");
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part.split_once("}}").map(|(variable, rest)| (variable.trim(), rest)) {
            Some(("tenant.name", rest)) => text.extend([tenant, rest]),
            Some(("namespace", rest)) => text.extend([namespace, rest]),
            _ => text.extend(["{{", part]),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::expand;

    #[test]
    fn only_the_two_variables_are_filled_in() {
        let expanded = expand("{{ tenant.name }}/{{namespace}} {{ other }} {{ namespace", "t", "n");
        assert_eq!(expanded, "t/n {{ other }} {{ namespace");
    }
}
