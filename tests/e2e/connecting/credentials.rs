//! How often an exec plugin runs, and what it is told.

use super::{mocks::Tunnel, *};

const EACH_RUN_ITS_OWN: &str = "cat credential-$(wc -l < runs)";

fn runs(home: &Home) -> usize {
    let runs = home.read("runs").lines().count();
    home.write("runs", "");
    runs
}

fn expiring(mut status: Value, year: u32) -> String {
    status["expirationTimestamp"] = json!(format!("{year}-01-01T00:00:00Z"));
    exec_credential(status)
}

#[test]
fn a_plugin_runs_once() {
    let (server, home) = (Server::api(), Home::new());
    let tunnel = Tunnel::to(&server);
    for route in [json!({}), json!({"proxy-url": format!("http://{}", tunnel.address)})] {
        home.write("config", kubeconfig(server.cluster(route), plugin(&home, "cat credential")));
        for (credential, expected) in [
            (exec_credential(json!({"token": "me"})), "me"),
            (expiring(server.certify(Server::CLIENTS[0]), 2999), Server::CLIENTS[0]),
        ] {
            home.write("credential", credential);
            for client in CLIENTS {
                assert_eq!(
                    (&*home.identity(client, &[]), runs(&home)),
                    (expected, 1),
                    "{client:?}"
                );
            }
        }
    }
}

#[test]
fn a_plugin_runs_again_once_its_credential_has_expired() {
    // A client with the first credential is sent away for a second, and comes back with the next.
    let server = Server::new(|call, certificate| {
        match certificate.unwrap_or(call.header("authorization")).contains("first") {
            true => Answer::busy(1),
            false => Answer::whoami(call, certificate),
        }
    });
    let home = Home::new();
    home.write("config", kubeconfig(server.cluster(json!({})), plugin(&home, EACH_RUN_ITS_OWN)));
    let tokens = ["first", "second"].map(|token| json!({"token": token}));
    let certificates = Server::CLIENTS.map(|name| server.certify(name));
    for ([first, second], expected) in [(tokens, "second"), (certificates, Server::CLIENTS[1])] {
        home.write("credential-1", expiring(first, 2001));
        home.write("credential-2", expiring(second, 2999));
        assert_eq!((&*home.identity(Client::Ours, &[]), runs(&home)), (expected, 2));
    }
}

#[test]
fn a_plugin_is_told_what_kubectl_tells_it_and_its_failure_is_shown() {
    let (server, home) = (Server::api(), Home::new());
    let script = "printf %s \"$KUBERNETES_EXEC_INFO\" > told; echo please log in >&2; exit 3";
    let mut user = plugin(&home, script);
    user["exec"]["provideClusterInfo"] = json!(true);
    let extension = json!({"name": "client.authentication.k8s.io/exec", "extension": {"a": "b"}});
    let cluster = server.cluster(json!({"extensions": [extension]}));
    home.write("config", kubeconfig(cluster.clone(), user.clone()));
    let [to_kubectl, to_ours] = CLIENTS.map(|client| {
        assert_contains(&home.identity(client, &[]), "please log in");
        serde_json::from_str::<Value>(&home.read("told")).unwrap()
    });
    assert_eq!(to_ours, to_kubectl);

    json_patch::merge(&mut user, &json!({"exec": {"command": "absent", "installHint": "Get it."}}));
    home.write("config", kubeconfig(cluster.clone(), user.clone()));
    for client in CLIENTS {
        assert_contains(&home.identity(client, &[]), "Get it.");
    }
    user["token"] = json!("mine");
    home.write("config", kubeconfig(cluster, user));
    assert_eq!(CLIENTS.map(|client| home.identity(client, &[])), ["mine"; 2]);
}

#[test]
fn a_controller_that_impersonates_runs_the_plugin_once() {
    let (mut k, home) = (exclusive(), Home::new());
    let admin = k.plane.admin();
    home.write("ca.pem", &admin.ca_pem);
    home.write("credential", exec_credential(json!({"token": admin.token})));
    let cluster = json!({"server": admin.url, "certificate-authority": "ca.pem"});
    home.write("config", kubeconfig(cluster, plugin(&home, "cat credential")));
    k.start_as_admin(&["--kubeconfig", home.path("config").to_str().unwrap()]);
    assert_eq!(runs(&home), 1);
}
