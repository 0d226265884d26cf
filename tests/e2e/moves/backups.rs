//! `--to-directory` and `--from-directory`

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
};

use age::secrecy::ExposeSecret;

use super::*;

fn restore(target: &Cluster, directory: &Path, more: &str) -> Output {
    target.coppice(format!("move --yes --from-directory {} {more}", directory.display()).trim_end())
}

#[test]
fn an_encrypted_backup_is_private_and_comes_back_with_its_owners() {
    let (Pair { source, target }, folder) = (pair(), TempDir::new().unwrap());
    source.namespace("saved");
    source.subnamespace("saved", "saved-sub");
    let gadget = source.create(GADGET, "saved-sub/x", json!({"spec": {"size": "plain-text"}}));
    source.create(SECRET, "saved-sub/x", owned_by(&[&gadget]));
    let [key, other] = ["key", "other"].map(|name| {
        let (identity, file) = (age::pq::Identity::generate(), folder.path().join(name));
        fs::write(&file, identity.to_string().expose_secret()).unwrap();
        (identity.to_public().to_string(), file.display().to_string())
    });

    let backup = folder.path().join("backup");
    let save = format!("move saved --to-directory {} --encrypt-to {}", backup.display(), key.0);
    source.coppice(&format!("{save} --dry-run")).success();
    assert!(!backup.exists());
    source.coppice(&save).success();
    assert_contains(&failure(source.coppice(&save)), "is not empty");
    let objects = backup.join("objects.jsonl.age");
    let modes = [&backup, &objects, &backup.join("coppice-backup.json")]
        .map(|it| fs::metadata(it).unwrap().permissions().mode() & 0o777);
    assert_eq!(modes, [0o700, 0o600, 0o600]);
    assert!(!String::from_utf8_lossy(&fs::read(objects).unwrap()).contains("plain-text"));
    assert_eq!(source.get(GADGET, "saved-sub/x"), gadget);

    assert_contains(&failure(restore(target, &backup, "")), "give its age key with --identity");
    assert_contains(
        &failure(restore(target, &backup, &format!("--identity {}", other.1))),
        "cannot be decrypted",
    );
    restore(target, &backup, &format!("--identity {} --dry-run", key.1)).success();
    assert!(!target.exists(NAMESPACE, "saved"));
    restore(target, &backup, &format!("--identity {}", key.1)).success();
    assert_eq!(owner_uids(&target.get(SECRET, "saved-sub/x")), [target.uid(GADGET, "saved-sub/x")]);
    eventually(|| target.anchor_state("saved/saved-sub"), "Ok True Ready");
}

#[test]
fn a_backup_that_is_cut_short_edited_or_foreign_is_refused_before_any_write() {
    let (Pair { source, target }, folder) = (pair(), TempDir::new().unwrap());
    source.namespace("damaged");
    source.config_map("damaged/x", "value", json!({}));
    let backup = folder.path().join("backup");
    source.coppice(&format!("move damaged --to-directory {}", backup.display())).success();
    let names = ["coppice-backup.json", "objects.jsonl"];
    let [seal, objects] = names.map(|name| fs::read_to_string(backup.join(name)).unwrap());
    let refusal = |files: &[(&str, &str)]| {
        let copy = TempDir::new().unwrap();
        files
            .iter()
            .for_each(|(name, content)| fs::write(copy.path().join(name), content).unwrap());
        failure(restore(target, copy.path(), ""))
    };
    let resealed = |objects: &str| {
        let hash = blake3::hash(objects.as_bytes()).to_string();
        json!({"format": 1, "encrypted": false, "size": objects.len(), "blake3": hash}).to_string()
    };
    let escaping = objects.replace(r#""name":"x""#, r#""name":"../../../secrets/x""#);
    let misdirected = objects.replace(r#""plural":"configmaps""#, r#""plural":"..""#);
    for (seal, objects, why) in [
        (&*seal, objects.split_at(objects.len() / 2).0, "it has been cut short or edited"),
        (&seal, &objects.replace("value", "other"), "does not match its checksum"),
        (&seal.replace(r#""format": 1"#, r#""format": 2"#), &objects, "it has format 2"),
        (seal.split_at(20).0, &objects, "is not the seal of a backup"),
        (&resealed(&escaping), &escaping, "has a name that no object can have"),
        (&resealed(&misdirected), &misdirected, "does not describe this kind"),
    ] {
        assert_contains(&refusal(&[(names[0], seal), (names[1], objects)]), why);
    }
    assert_contains(&refusal(&[(names[1], &objects)]), "it was never finished");
    assert_contains(&refusal(&[("notes.txt", "")]), "is not clusterctl's");
    let manifest = "{apiVersion: v1, kind: Secret, metadata: {name: x, namespace: damaged}}";
    assert_contains(
        &refusal(&[("a.yaml", &format!("---\n{manifest}"))]),
        "a.yaml:2: it has no metadata.uid",
    );

    fs::rename(backup.join(names[1]), folder.path().join("outside")).unwrap();
    symlink(folder.path().join("outside"), backup.join(names[1])).unwrap();
    assert_contains(&failure(restore(target, &backup, "")), "objects.jsonl is a link");
    assert!(!target.exists(NAMESPACE, "damaged"));
}

/// Backups that users have stored must open in every later release. Never rewrite these files.
#[test]
fn a_backup_of_format_1_opens_whole() {
    let target = &pair().target;
    restore(target, &Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/e2e/moves/format-1"), "")
        .success();
    let [map, secret] = [CONFIG_MAP, SECRET].map(|kind| target.get(kind, "old-sub/x"));
    assert_eq!([&map["data"], &secret["data"]], [&json!({"k": "v"}), &json!({"k": "dg=="})]);
    assert_eq!(owner_uids(&secret), [text(&map["metadata"]["uid"])]);
    eventually(|| target.anchor_state("old/old-sub"), "Ok True Ready");
}
