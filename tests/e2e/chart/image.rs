//! The image, as far as it can be built and run without a container engine.

use std::path::Path;

use super::{
    node::{Network, get},
    *,
};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const ACCOUNT_MOUNT: &str = "var/run/secrets/kubernetes.io/serviceaccount";
/// The libraries of the base image that a Rust program can need.
const BASE_LIBRARIES: [&str; 4] = ["ld-linux", "libc.so", "libm.so", "libgcc_s.so"];
/// What a container runtime adds, before it drops to the image's user. `$1` is the root.
const ENTER: &str = r#"
    root=$1 user=$2; shift 2
    mount --bind "$root" "$root" && mount -o remount,bind,ro "$root" &&
    mount -t proc proc "$root/proc" && mount --rbind /dev "$root/dev" &&
    chroot=$(command -v chroot) && PATH=$IMAGE_PATH exec "$chroot" --userspec="$user" "$root" "$@"
"#;

/// The arguments of each of the Dockerfile's instructions that begin like this.
fn instructions(start: &str) -> Vec<String> {
    let dockerfile = fs::read_to_string(format!("{ROOT}/Dockerfile")).unwrap();
    dockerfile.lines().filter_map(|line| line.strip_prefix(start)).map(str::to_owned).collect()
}

/// The files that Docker would send to the builder, with their times, so that Cargo's cache holds.
fn build_context() -> TempDir {
    let ignore = fs::read_to_string(format!("{ROOT}/.dockerignore")).unwrap();
    let mut patterns = ignore.lines().filter(|line| !line.starts_with('#') && !line.is_empty());
    assert_eq!(patterns.next(), Some("*"), "only a list of exceptions is imitated");
    let context = TempDir::new().unwrap();
    for pattern in patterns {
        let kept = pattern.strip_prefix('!').filter(|path| !path.contains(['*', '?', '[']));
        let kept = kept.expect("only plain exceptions are imitated");
        // As in Docker, a link stays a link, and dangles if its target is left out.
        let mut copy = Command::new("cp");
        output(copy.args(["--archive", "--parents", kept]).arg(context.path()).current_dir(ROOT))
            .success();
    }
    context
}

/// The Dockerfile's own Cargo command, with its environment.
fn cargo_in(context: &TempDir, target: &Path, edit: impl Fn(&str) -> Option<&str>) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(instructions("RUN cargo ")[0].split(' ').filter_map(edit)).arg("--offline");
    for setting in instructions("ENV CARGO_") {
        let (name, value) = setting.split_once('=').unwrap();
        cargo.env(format!("CARGO_{name}"), value);
    }
    cargo.current_dir(context).env("CARGO_TARGET_DIR", target);
    cargo
}

fn target() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap()
}

#[test]
#[ignore = "it takes minutes; .ci/slow runs it"]
fn cargo_accepts_the_build_context() {
    // Without optimisation, it shares the work of `cargo check`.
    let context = build_context();
    let mut check = cargo_in(&context, target(), |word| match word {
        "build" => Some("check"),
        "--release" => None,
        word => Some(word),
    });
    output(&mut check).success();
}

/// A root with the Dockerfile's last stage in it, and of the base image only what the program links.
fn root_filesystem() -> TempDir {
    let (context, root, target) =
        (build_context(), TempDir::new().unwrap(), target().join("image"));
    output(&mut cargo_in(&context, &target, |word| Some(word))).success();
    let add = |from: &Path, to: &str| {
        let to = root.path().join(to.trim_start_matches('/'));
        fs::create_dir_all(to.parent().unwrap()).unwrap();
        fs::copy(from, to).unwrap();
    };
    let built = &instructions("COPY --from=build /src/target/")[0];
    let (built, program) = built.split_once(' ').unwrap();
    add(&target.join(built), program);
    let linked = output(Command::new("ldd").arg(target.join(built))).success();
    for library in linked.split_whitespace().filter(|word| word.starts_with('/')) {
        assert!(BASE_LIBRARIES.iter().any(|it| library.contains(it)), "the image lacks {library}");
        add(Path::new(library), library);
    }
    for folder in ["proc", "dev", ACCOUNT_MOUNT] {
        fs::create_dir_all(root.path().join(folder)).unwrap();
    }
    root
}

#[test]
#[ignore = "it builds with full optimisation, and needs root; .ci/slow runs it"]
fn the_controller_runs_from_what_the_image_holds() {
    // The chart's arguments listen on every address, at fixed ports.
    let interfaces = fs::read_to_string("/proc/self/net/route").unwrap();
    assert!(interfaces.lines().count() <= 1, "it needs a network namespace with only loopback");
    let (root, network) = (root_filesystem(), Network::new());
    let k = Cluster::bare(&[network.apiserver_flag()]);
    let install = ["install", "coppice", CHART, "--namespace=coppice-system", "--create-namespace"];
    Helm::on(&k).run(&install).success();

    let server = k.plane.admin();
    let token = k.token("coppice-system", "coppice");
    for (file, content) in
        [("token", &*token), ("ca.crt", &server.ca_pem), ("namespace", "coppice-system")]
    {
        fs::write(root.path().join(ACCOUNT_MOUNT).join(file), content).unwrap();
    }
    output(Command::new("chmod").args(["-R", "a+rX"]).arg(root.path())).success();
    let deployment = k.get(DEPLOYMENT, "coppice-system/coppice");
    let container = container(&deployment);
    let (host, port) = server.url.trim_start_matches("https://").split_once(':').unwrap();
    let mut run = Command::new("unshare");
    run.args(["--mount", "sh", "-c", ENTER, "sh"]).arg(root.path()).args(instructions("USER "));
    run.args(items(&container["command"]).iter().chain(items(&container["args"])).map(text));
    run.env_clear().env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin").envs([
        ("IMAGE_PATH", &*instructions("ENV PATH=")[0]),
        ("HOME", "/home/nonroot"),
        ("KUBERNETES_SERVICE_HOST", host),
        ("KUBERNETES_SERVICE_PORT", port),
        ("POD_NAME", "coppice-0"),
    ]);
    let mut pod = k.plane.supervisor().spawn("pod", &mut run).unwrap();

    let port = |name: &str| {
        let declared = items(&container["ports"]).iter().find(|port| port["name"] == name).unwrap();
        u16::try_from(declared["containerPort"].as_u64().unwrap()).unwrap()
    };
    eventually(|| pod.check().map(|()| get(port("health"), "/readyz").is_some()).unwrap(), true);
    let process = |file: &str| fs::read_to_string(format!("/proc/{}/{file}", pod.id())).unwrap();
    assert_contains(&process("status"), "Uid:\t65532\t65532");
    assert_contains(&process("mountinfo"), " / ro,");
    network.route_to(&k.get(SERVICE, "coppice-system/coppice-webhook"), port("webhook"));
    k.wait_for_webhooks();

    k.namespace("team");
    k.subnamespace("team", "team-dev");
    k.bind("team/ada", "edit");
    eventually(|| k.as_user("ada").may("create", "/pods", "team-dev"), true);
    k.delete(BINDING, "team/ada");
    eventually(|| k.origin(BINDING, "team-dev/ada"), "none");
    assert_eq!(
        (k.leader(), metric(port("metrics"), "coppice_leader")),
        ("coppice-0".into(), Some(1.0))
    );
    k.coppice("doctor").success();
    signal(&pod, Signal::TERM);
    pod.finish().unwrap();
}
