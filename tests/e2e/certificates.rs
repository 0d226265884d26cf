//! The webhook's certificate changes while it serves.

use std::{fs, path::Path};

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::harness::*;

pub const OWN_SECRET: &str = "coppice-system/coppice-webhook-cert";

/// The files of a self-signed certificate that expires in this year.
pub fn certificate(expiry: i32) -> [(&'static str, String); 3] {
    let mut params = rcgen::CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    params.not_after = rcgen::date_time_ymd(expiry, 1, 1);
    let key = rcgen::KeyPair::generate().unwrap();
    let pem = params.self_signed(&key).unwrap().pem();
    [("ca.crt", pem.clone()), ("tls.key", key.serialize_pem()), ("tls.crt", pem)]
}

fn bundle(k: &Api) -> String {
    let rule = k.get(VALIDATING, "coppice-validating-webhook-configuration");
    String::from_utf8(
        BASE64_STANDARD.decode(text(&rule["webhooks"][0]["clientConfig"]["caBundle"])).unwrap(),
    )
    .unwrap()
}

/// Waits for `is_done`, and checks meanwhile that admission never fails.
fn admitting_until(k: &Cluster, is_done: impl Fn() -> bool) {
    let admits = || {
        assert_refused(k.dry_run().try_set_parent("default", "absent"), 403, "does not exist");
        is_done()
    };
    eventually(admits, true);
}

#[test]
fn an_expired_certificate_is_replaced_without_a_restart() {
    let k = exclusive();
    let expired: Value = certificate(2001)
        .map(|(file, pem)| (file, BASE64_STANDARD.encode(pem)))
        .into_iter()
        .collect();
    let before = bundle(&k);
    k.patch(SECRET, OWN_SECRET, json!({"data": expired}));
    admitting_until(&k, || k.log().contains("serving a new certificate"));

    assert_ne!(k.get(SECRET, OWN_SECRET)["data"]["tls.crt"], expired["tls.crt"]);
    assert!(bundle(&k) != before && bundle(&k).contains(before.split_once("-----END").unwrap().0));
    // This client trusts the new authority alone.
    k.webhooks_at(&k.webhook_url).call("GET", "/healthz", &Value::Null).unwrap();
}

#[test]
fn new_files_are_served_without_a_restart() {
    let mut k = exclusive();
    let root = tempfile::TempDir::new().unwrap();
    let folder = root.path().join("current");
    // As in a mounted Secret, all the files change at once.
    let publish = |version: &str| {
        let files = certificate(2100);
        fs::create_dir(root.path().join(version)).unwrap();
        files
            .iter()
            .for_each(|(file, pem)| fs::write(root.path().join(version).join(file), pem).unwrap());
        std::os::unix::fs::symlink(Path::new(version), root.path().join("next")).unwrap();
        fs::rename(root.path().join("next"), &folder).unwrap();
        files[0].1.clone()
    };
    let first = publish("first");
    k.start(&["--cert-dir", folder.to_str().unwrap()]);
    assert_eq!(bundle(&k), first);

    let second = publish("second");
    admitting_until(&k, || bundle(&k) == second);
    assert_contains(&k.log(), "serving a new certificate");
}
