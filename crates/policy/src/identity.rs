//! The ServiceAccount that admission exempts.

/// The name of the controller's ServiceAccount.
pub const SERVICE_ACCOUNT: &str = "coppice";

/// Returns the username of the controller in `namespace`, the only user that admission exempts.
pub fn controller_user(namespace: &str) -> String {
    format!("system:serviceaccount:{namespace}:{SERVICE_ACCOUNT}")
}
