//! The packages, the image and a release's files, as far as they can be checked without building.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::TempDir;

use crate::{
    chart::{Helm, container, documents, find, helm_program},
    harness::*,
};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const VERSION: &str = env!("CARGO_PKG_VERSION");

fn read(file: impl AsRef<Path>) -> String {
    fs::read_to_string(Path::new(ROOT).join(file)).unwrap()
}

fn run(program: &str, args: &[&str], folder: impl AsRef<Path>) -> String {
    output(Command::new(program).args(args).current_dir(folder)).success()
}

/// Checks that each file that a package's programs embed is in that package, and returns them.
fn embedded_files() -> Vec<PathBuf> {
    let members =
        fs::read_dir(format!("{ROOT}/crates")).unwrap().map(|entry| entry.unwrap().path());
    let mut embedded = Vec::new();
    for package in members.chain([ROOT.into()]) {
        let listed = run(
            env!("CARGO"),
            &["package", "--list", "--allow-dirty", "--offline", "--exclude-lockfile"],
            &package,
        );
        let files: Vec<&Path> = listed.lines().map(Path::new).collect();
        assert!(files.contains(&Path::new("LICENSE")), "{package:?} has no licence");
        for source in files.iter().filter(|file| file.starts_with("src")) {
            let code = read(package.join(source));
            let calls = ["include_str!(", "include_bytes!("].map(|call| code.split(call).skip(1));
            for literal in calls.into_iter().flatten().map(|rest| rest.split('"').nth(1).unwrap()) {
                // Not by the file system, which would follow a link out of the package.
                let mut file = source.parent().unwrap().to_owned();
                for step in literal.split('/') {
                    match step {
                        ".." => assert!(file.pop(), "{source:?} embeds {literal} from outside"),
                        name => file.push(name),
                    }
                }
                assert!(files.contains(&&*file), "{file:?} is not in the package {package:?}");
                embedded.push(package.join(file).canonicalize().unwrap());
            }
        }
    }
    embedded
}

#[test]
fn what_the_programs_embed_is_in_their_packages() {
    let embedded = embedded_files();
    assert!(embedded.iter().any(|file| file.ends_with("crds.yaml")), "{embedded:?}");
}

#[test]
fn the_image_suits_the_deployment_and_the_versions_agree() {
    let objects = Helm::offline().render(&format!("{ROOT}/charts/coppice"), "a", &json!({}));
    let deployment = find(&objects, "Deployment/coppice");
    let context = &deployment["spec"]["template"]["spec"]["securityContext"];
    let dockerfile = read("Dockerfile");
    let last =
        |start: &str| dockerfile.lines().rev().find_map(|line| line.strip_prefix(start)).unwrap();
    assert_eq!(last("USER "), format!("{}:{}", context["runAsUser"], context["runAsGroup"]));
    let program = format!("{}/{}", last("ENV PATH="), text(&container(deployment)["command"][0]));
    assert_eq!(last("COPY --from=build ").split(' ').nth(1), Some(&*program));
    assert_eq!(last("FROM rust:").split('-').next(), Some(env!("CARGO_PKG_RUST_VERSION")));

    let chart = &documents(&read("charts/coppice/Chart.yaml"))[0];
    assert_eq!([&chart["version"], &chart["appVersion"]], [VERSION; 2]);
}

#[test]
fn a_releases_files_name_its_image_and_its_archives() {
    let (image, homepage) = ("registry.example/coppice", "https://example.com/coppice");
    let (bin, out) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let programs = [Path::new(COPPICE), helm_program()].map(|p| p.parent().unwrap().to_owned());
    let path = env::var_os("PATH").unwrap();
    let path = env::join_paths(programs.into_iter().chain(env::split_paths(&path))).unwrap();
    let release = |args: [&str; 3]| {
        let mut script = Command::new(format!("{ROOT}/.ci/release"));
        output(script.args(args).arg(out.path()).env("PATH", &path))
    };

    let workflow = &documents(&read(".github/workflows/release.yml"))[0];
    let builds = workflow["jobs"]["archive"]["strategy"]["matrix"]["include"].as_array().unwrap();
    for (built, platform) in builds.iter().map(|build| text(&build["platform"])).enumerate() {
        if built > 0 {
            let early = release(["assets", image, homepage]);
            assert_contains(&early.stderr, &format!("coppice-{platform}.tar.gz is missing"));
            assert_eq!(early.code, Some(1));
        }
        for program in ["coppice", "kubectl-hns"] {
            fs::write(bin.path().join(program), &platform).unwrap();
        }
        release(["archive", &platform, bin.path().to_str().unwrap()]).success();
    }
    release(["assets", image, homepage]).success();
    run("sha256sum", &["--check", "SHA256SUMS"], &out);

    let chart = out.path().join(format!("coppice-{VERSION}.tgz"));
    let rendered = Helm::offline().render(chart.to_str().unwrap(), "a", &json!({}));
    for objects in [rendered, documents(&read(out.path().join("coppice.yaml")))] {
        let deployment = find(&objects, "Deployment/coppice");
        assert_eq!(container(deployment)["image"], format!("{image}:{VERSION}"));
    }

    let plugin = &documents(&read(out.path().join("hns.yaml")))[0]["spec"];
    assert_eq!(plugin["version"], format!("v{VERSION}"));
    let platforms = plugin["platforms"].as_array().unwrap();
    assert_eq!(platforms.len(), builds.len());
    for platform in platforms {
        let uri = text(&platform["uri"]);
        let archive =
            uri.strip_prefix(&format!("{homepage}/releases/download/v{VERSION}/")).unwrap();
        let sum = format!("{}  {archive}\n", text(&platform["sha256"]));
        assert_eq!(run("sha256sum", &[archive], &out), sum);
        let [os, arch] = ["os", "arch"].map(|key| text(&platform["selector"]["matchLabels"][key]));
        let program = run("tar", &["-xzOf", archive, &text(&platform["bin"])], &out);
        assert_eq!(program, format!("{os}-{arch}"));
        for file in platform["files"].as_array().unwrap() {
            run("tar", &["-tzf", archive, &text(&file["from"])], &out);
        }
    }
}
