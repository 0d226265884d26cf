//! The real k9s, in a terminal that tmux provides.

use super::*;

#[test]
#[ignore = "needs k9s and tmux; `.ci/slow k9s` runs it"]
fn k9s_shows_an_owner_their_pods_and_namespaces() {
    let k = shared();
    let proxy = team(k, "p9", &["p9-dev"]);
    k.namespace("p9-foreign");
    ["p9/first-pod", "p9-dev/second-pod", "p9-foreign/hidden-pod"].iter().for_each(|it| k.pod(it));

    let home = proxy.kubeconfig.parent().unwrap();
    // Or it would ask for its latest release.
    fs::create_dir(home.join("k9s")).unwrap();
    fs::write(home.join("k9s/config.yaml"), "k9s: {skipLatestRevCheck: true}").unwrap();
    let tmux = |args: &[&str]| {
        let mut tmux = Command::new("tmux");
        tmux.env("HOME", home)
            .env("KUBECONFIG", &proxy.kubeconfig)
            .env("K9S_CONFIG_DIR", home.join("k9s"));
        output(tmux.arg("-S").arg(home.join("tmux")).args(args)).success()
    };
    let wait_for = |wanted: &[&str]| {
        let unless_shown = || {
            let screen = tmux(&["capture-pane", "-p"]);
            assert!(!screen.contains("p9-foreign"), "{screen}");
            (!wanted.iter().all(|it| screen.contains(it))).then_some(screen)
        };
        eventually(unless_shown, None);
    };
    // The timeout ends it if the test fails.
    tmux(&[
        "new-session",
        "-d",
        "-x",
        "200",
        "-y",
        "50",
        "timeout --foreground 300 k9s -A --splashless",
    ]);
    wait_for(&["first-pod", "second-pod"]);
    k.subnamespace("p9", "p9-new");
    k.pod("p9-new/third-pod");
    wait_for(&["third-pod"]);
    tmux(&["send-keys", ":namespaces", "Enter"]);
    wait_for(&["namespaces(all)", "p9-dev", "p9-new"]);
    tmux(&["kill-server"]);
}
