//! How the files in KUBECONFIG are read and merged.

use super::*;

#[track_caller]
fn assert_identity(home: &Home, list: &str, expected: &str) {
    for client in CLIENTS {
        assert_eq!(home.identity(client, &[("KUBECONFIG", list)]), expected, "{client:?}: {list}");
    }
}

#[test]
fn the_first_file_to_say_something_wins() {
    let (server, home) = (Server::api(), Home::new());
    home.write("config", kubeconfig(server.cluster(json!({})), json!({"token": "main"})));
    home.write("empty", "");
    home.write("comment", "# Nothing yet.\n");
    home.write("blank", "apiVersion: v1\nkind: Config\nclusters: null\ncurrent-context: \"\"\n");
    home.write("user", "users: [{name: u, user: {token: overlay}}]");
    home.write("context", "current-context: d\ncontexts: [{name: d, context: {cluster: c, user: v}}]\nusers: [{name: v, user: {token: other}}]");
    for (list, expected) in [
        ("missing:config:no/such/folder", "main"),
        (":config::config:", "main"),
        ("empty:comment:/dev/null:blank:config", "main"),
        ("user:config", "overlay"),
        ("config:user:context", "main"),
        ("blank:context:config", "other"),
    ] {
        assert_identity(&home, list, expected);
    }

    home.write("broken", "users: [{name: u, user: {token: secret");
    let complaint = home.identity(Client::Ours, &[("KUBECONFIG", "config:broken")]);
    assert_contains(&complaint, "the kubeconfig config:broken: broken: ");
    assert!(!complaint.contains("secret"), "{complaint}");
}

#[test]
fn a_relative_path_starts_at_the_file_that_holds_it() {
    let (server, home) = (Server::api(), Home::new());
    let cluster = json!({"server": server.url(), "certificate-authority": "ca.pem"});
    home.write("a/config", kubeconfig(cluster, json!({"token": "main"})));
    home.write("a/ca.pem", server.ca_pem());
    home.write("b/config", "users: [{name: u, user: {tokenFile: ../c/token}}]");
    home.write("c/token", "from-file\n");
    assert_identity(&home, "b/config:a/config", "from-file");

    let mut user = plugin(&home, "cat credential");
    user["exec"]["command"] = json!("./shell");
    std::os::unix::fs::symlink("/bin/sh", home.path("b/shell")).unwrap();
    home.write("credential", exec_credential(json!({"token": "from-plugin"})));
    home.write("b/config", json!({"users": [{"name": "u", "user": user}]}).to_string());
    assert_identity(&home, "b/config:a/config", "from-plugin");
}

#[test]
fn a_token_serves_only_while_the_token_file_is_missing() {
    let (server, home) = (Server::api(), Home::new());
    let user = json!({"token": "inline", "tokenFile": "token"});
    home.write("config", kubeconfig(server.cluster(json!({})), user));
    assert_identity(&home, "config", "inline");
    home.write("token", "from-file");
    assert_identity(&home, "config", "from-file");
}

#[test]
fn a_file_is_taken_as_people_save_it() {
    let (server, home) = (Server::api(), Home::new());
    let cluster = server
        .cluster(json!({"certificate-authority": "", "tls-server-name": "", "proxy-url": ""}));
    let plain = format!(
        "---\ncurrent-context: c\nclusters:\n- name: c\n  cluster: {cluster}\n\
         contexts:\n- name: c\n  context:\n    cluster: c\n    user: u\n    namespace: ''\n\
         users:\n- name: u\n  user:\n    token: me\n    client-certificate: ''\n    client-key-data: ''\n"
    );
    let windows = format!("\u{feff}{}", plain.replace('\n', "\r\n"));
    for (name, content) in [
        ("windows", windows.clone().into_bytes()),
        ("powershell", windows.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("appended", (plain.replace("context: c", "context: x") + "current-context: c\n").into()),
    ] {
        home.write(name, content);
        assert_identity(&home, name, "me");
    }

    home.write("config", kubeconfig(cluster, json!({"token": "two\nlines"})));
    assert_contains(&home.identity(Client::Ours, &[]), "a character that HTTP does not allow");
}
