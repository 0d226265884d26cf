//! `auth-provider: oidc`, with an issuer that takes each refresh token once.

use std::{
    fs::Permissions,
    os::unix::fs::{PermissionsExt, symlink},
    thread,
};

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};

use super::*;

const EXPIRED: u64 = 1;
const LASTING: u64 = 32_000_000_000;

fn id_token(number: u32, expiry: u64) -> String {
    let claims = BASE64_URL_SAFE_NO_PAD.encode(json!({"exp": expiry}).to_string());
    format!("id{number}.{claims}.signature")
}

/// It wants the client's name in the form, so a client's first try fails.
fn issuer() -> Server {
    let mut issued = 0;
    Server::new(move |call, _| {
        if call.target() == "/realm/.well-known/openid-configuration" {
            let endpoint = format!("https://{}/token", call.header("host"));
            return Answer::new(200, json!({"token_endpoint": endpoint}));
        }
        if !call.mentions("client_id=cli") || !call.mentions(&format!("refresh_token=r%2B{issued}"))
        {
            return Answer::new(400, json!({"error": "invalid_grant"}));
        }
        issued += 1;
        let (id, refresh) = (id_token(issued, LASTING), format!("r+{issued}"));
        Answer::new(200, json!({"access_token": "a", "id_token": id, "refresh_token": refresh}))
    })
}

fn user(issuer: &Server, authority: (&str, &str)) -> Value {
    json!({"auth-provider": {"name": "oidc", "config": {
        "idp-issuer-url": format!("{}/realm/", issuer.url()),
        authority.0: authority.1,
        "client-id": "cli",
        "id-token": id_token(0, EXPIRED),
        "refresh-token": "r+0",
    }}})
}

#[test]
fn kubectl_stays_logged_in_and_the_rest_of_the_file_is_kept() {
    let (server, issuer, home) = (Server::api(), issuer(), Home::new());
    home.write("issuer.pem", issuer.ca_pem());
    let mut first: Value =
        serde_json::from_str(&kubeconfig(server.cluster(json!({})), json!({}))).unwrap();
    first["users"].take();
    home.write("first", first.to_string());
    let long = format!("{} {}", "x".repeat(200), "y".repeat(200));
    let args =
        ["yes", "on", "0644", "1e3", "1_000", "1:30", "~", "", "a: b", "2001-01-01", "a\n", &long];
    let exec = json!({"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "./x", "args": args});
    let users = json!([
        {"name": "no", "user": {"exec": exec, "client-key": "relative.key", "as-groups": ["1"]}},
        {"name": "u", "user": user(&issuer, ("idp-certificate-authority", "issuer.pem"))},
    ]);
    home.write("dotfiles/users", json!({"users": users}).to_string());
    fs::set_permissions(home.path("dotfiles/users"), Permissions::from_mode(0o640)).unwrap();
    symlink("dotfiles/users", home.path("second")).unwrap();
    let view = || {
        let mut kubectl = Command::new(&binaries().kubectl);
        kubectl.args(["config", "view", "--raw", "-ojson"]).env("KUBECONFIG", home.path("second"));
        output(&mut kubectl).success()
    };
    let (before, merged) = (view(), [("KUBECONFIG", "first:second")]);

    assert_eq!(home.identity(Client::Ours, &merged), id_token(1, LASTING));
    let renewed = before.replace(&id_token(0, EXPIRED), &id_token(1, LASTING));
    assert_eq!(view(), renewed.replace("r+0", "r+1"));
    assert_eq!(home.read("first"), first.to_string());
    assert!(home.path("second").is_symlink() && !home.path("second.lock").exists());
    assert_eq!(fs::metadata(home.path("second")).unwrap().permissions().mode() & 0o777, 0o640);

    // Each goes on from the refresh token that the other has left.
    for (number, client) in (2..).zip(CLIENTS) {
        let (old, file) = (id_token(number - 1, LASTING), home.read("second"));
        home.write("second", file.replace(&old, &id_token(0, EXPIRED)));
        assert_eq!(home.identity(client, &merged), id_token(number, LASTING), "{client:?}");
    }
}

#[test]
fn commands_that_start_together_refresh_once_and_a_spent_token_is_explained() {
    let (server, issuer, home) = (Server::api(), issuer(), Home::new());
    let authority = BASE64_STANDARD.encode(issuer.ca_pem());
    let user = user(&issuer, ("idp-certificate-authority-data", &authority));
    let original = kubeconfig(server.cluster(json!({})), user);
    home.write("config", &original);
    // The first to refresh waits for this in vain, which gives the others time to race.
    home.write("config.lock", "");
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(home.identity(Client::Ours, &[]), id_token(1, LASTING)));
        }
    });
    assert_contains(&home.read("config"), "r+1");

    home.write("config", &original);
    assert_contains(&home.identity(Client::Ours, &[]), "\"invalid_grant\"; log in again");
    assert_eq!(home.read("config"), original);
}

#[test]
fn an_issuer_that_the_authority_does_not_vouch_for_gets_no_token() {
    let (server, issuer, home) = (Server::api(), issuer(), Home::new());
    home.write("other.pem", server.ca_pem());
    let user = user(&issuer, ("idp-certificate-authority", "other.pem"));
    home.write("config", kubeconfig(server.cluster(json!({})), user));
    assert_contains(&home.identity(Client::Ours, &[]), "invalid peer certificate");
}
