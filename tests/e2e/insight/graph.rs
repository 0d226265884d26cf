//! `coppice graph`. The page is tried in a real browser.

use std::env;

use super::*;

/// Runs the body of a function on the page, and returns its result.
fn in_chromium(page: &str, script: &str) -> Value {
    let folder = TempDir::new().unwrap();
    let driver = format!(
        r##"<iframe src="page.html" width="1000" height="800"></iframe><pre></pre><script>
        onload = () => {{
            const page = frames[0].document, find = (selector) => page.querySelector(selector);
            const rows = () => [...page.querySelectorAll(".row")].filter((row) => row.checkVisibility());
            const names = () => rows().map((row) => row.querySelector(".name").textContent);
            const type = (text) => {{
                find("#search").value = text;
                find("#search").dispatchEvent(new Event("input"));
            }};
            const report = (json) => document.querySelector("pre").textContent = btoa(JSON.stringify(json));
            try {{ report((() => {{ {script} }})()); }} catch (error) {{ report(error.stack); }}
        }};</script>"##
    );
    fs::write(folder.path().join("page.html"), page).unwrap();
    fs::write(folder.path().join("driver.html"), driver).unwrap();
    let path = env::var_os("PATH").unwrap();
    let places = env::split_paths(&path)
        .flat_map(|it| ["chromium", "chromium-browser", "google-chrome"].map(|name| it.join(name)));
    let browser = places
        .into_iter()
        .find(|it| it.exists())
        .expect("this test needs chromium or google-chrome on PATH");
    let mut command = Command::new(browser);
    command.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
    ]);
    command.args([
        "--disable-component-update",
        "--disable-sync",
        "--allow-file-access-from-files",
        "--dump-dom",
    ]);
    // Chromium does not start as root with its sandbox.
    command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    command.arg(format!("--user-data-dir={}", folder.path().join("profile").display()));
    let dom =
        output(command.arg(format!("file://{}/driver.html", folder.path().display()))).success();
    let encoded =
        dom.split_once("<pre>").and_then(|(_, rest)| rest.split_once("</pre>")).unwrap().0;
    serde_json::from_slice(
        &base64::Engine::decode(&base64::prelude::BASE64_STANDARD, encoded).unwrap(),
    )
    .unwrap()
}

fn page_of(manifests: &[Value]) -> String {
    let files = Files::of(manifests);
    offline(&format!("graph -o html -f {}", files.path())).success()
}

#[test]
#[ignore = "slow; .ci/slow long runs it"]
fn a_page_of_5000_namespaces_folds_and_is_searched() {
    let mut manifests = vec![namespace("org")];
    for team in 0..70 {
        manifests.push(manifest(ANCHOR, &format!("org/team-{team:02}"), json!({})));
        manifests.extend((0..71).map(|app| {
            manifest(ANCHOR, &format!("team-{team:02}/app-{team:02}-{app:02}"), json!({}))
        }));
    }
    let seen = in_chromium(
        &page_of(&manifests),
        r##"
        const seen = {first: rows().length, count: find("#count").value};
        rows()[2].querySelector("button").click();
        seen.opened = rows().length;
        type("APP-69-7");
        seen.found = names();
        type("");
        find("#expand").click();
        seen.all = rows().length;
        find("#collapse").click();
        seen.none = names();
        return seen;"##,
    );
    let found = ["org", "team-69", "app-69-70"];
    assert_eq!(
        seen,
        json!({"first": 72, "count": "5042 in all", "opened": 143, "found": found, "all": 5042, "none": ["default", "org"]})
    );
}

#[test]
fn users_text_stays_text_on_the_page() {
    let hostile = "</script><img src=x onerror=\"document.title='run'\"><!--{data}";
    let manifests = [
        manifest(TENANT, "shop", json!({"spec": {"owners": [{"kind": "User", "name": hostile}]}})),
        manifest(INSTALL, "default/x", json!({"spec": {"package": "a", "version": "1.0.0"}})),
    ];
    let seen = in_chromium(
        &page_of(&manifests),
        r##"
        const owner = find(".owner").textContent;
        find("#problems").click();
        return [owner, page.title, page.images.length, names()];"##,
    );
    assert_eq!(seen, json!([format!("User {hostile}"), "Namespaces - Coppice", 0, ["default"]]));
}

#[test]
fn an_owner_can_draw_the_tenant_with_its_quota_use_and_conditions() {
    let k = cluster();
    k.tenant("drawn", json!({"resourceQuotas": {"items": [{"hard": {"pods": "4"}}]}}));
    k.subnamespace("drawn", "drawn-dev");
    k.create_soon(POD, "drawn-dev/x", pod("a", "1m"));
    k.ask_for("drawn-dev/x", "absent.1.0.0");
    let draw = |more: &str| k.coppice(&format!("graph drawn {more}")).success();
    eventually(|| ["pods 1/4", "PackageNotFound"].map(|it| draw("-o dot").contains(it)), [true; 2]);
    let drawing = draw("--as drawn-owner");
    assert_contains(
        &drawing,
        "n0[\"drawn<br>tenant drawn<br>owner User drawn-owner<br>pods 1/4\"]\n",
    );
    assert_contains(&drawing, "<br>package absent 1.0.0\"]\n  style n1 fill:#fde7e5");
    assert!(drawing.ends_with("  n0 --> n1\n") && drawing == draw("-o mermaid"), "{drawing}");
    assert_contains(&k.coppice("graph --as drawn-owner").stderr, "name your subtree");
}

#[test]
fn a_dry_run_of_a_move_draws_its_owners() {
    let k = cluster();
    k.namespace("sketch");
    let owner = k.create(ACCOUNT, "sketch/a", json!({}));
    let reference = json!({"apiVersion": "v1", "kind": "ServiceAccount", "name": "a", "uid": owner["metadata"]["uid"]});
    k.create(SECRET, "sketch/b", json!({"metadata": {"ownerReferences": [reference]}}));
    let drawing = k.coppice("move sketch --dry-run -o dot").success();
    for line in [
        "n1 [label=\"ServiceAccount a\\lmoved: it is in the subtree\\l\"]",
        "n2 [label=\"Secret b",
        "n0 -> n1 [style=dashed]\n  n1 -> n2\n",
    ] {
        assert_contains(&drawing, line);
    }
    assert_contains(&k.coppice("move sketch -o dot").stderr, "add --dry-run");
}
