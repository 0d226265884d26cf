//! A release in a cluster, from `helm install` to `helm uninstall`.

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use super::{
    node::{Network, Pod, get},
    *,
};

const RULES: [Kind; 4] = [MUTATING, VALIDATING, POLICY, POLICY_BINDING];

struct Site {
    k: Cluster,
    helm: Helm,
    network: Network,
    namespace: &'static str,
}

impl Site {
    fn new(namespace: &'static str) -> Self {
        let network = Network::new();
        let k = Cluster::bare(&[network.apiserver_flag()]);
        k.namespace(namespace);
        k.label(NAMESPACE, namespace, "pod-security.kubernetes.io/enforce", Some("restricted"));
        Self { helm: Helm::on(&k), k, network, namespace }
    }

    fn upgrade(&self, flags: &[&str], values: &Value) -> Output {
        let args = ["upgrade", "--install", "coppice", CHART, "--namespace", self.namespace];
        self.helm.with_values(&[&args, flags].concat(), values)
    }

    fn coppice(&self, command: &str) -> Output {
        output(&mut self.k.command(COPPICE, &[command, "--namespace", self.namespace]))
    }

    fn own(&self, kind: Kind, name: &str) -> Value {
        self.k.get(kind, &format!("{}/{name}", self.namespace))
    }

    /// The name of the Pod that holds the Lease.
    fn leader(&self) -> String {
        let holder = text(&self.own(LEASE, "coppice")["spec"]["holderIdentity"]);
        holder.split('_').next().unwrap().to_owned()
    }

    /// Starts a Pod, and waits until the API server reaches its webhooks through the Service.
    fn serve(&self, name: &str) -> Pod {
        let pod = Pod::start(&self.k, self.namespace, name);
        self.network.route(&self.own(SERVICE, "coppice-webhook"), &pod);
        self.wait_for_admission();
        pod
    }

    fn wait_for_admission(&self) {
        let orphan = || self.k.dry_run().try_set_parent("default", "nowhere");
        eventually(|| orphan().err().map(|refusal| refusal.code), Some(403));
        assert_refused(orphan(), 403, "nowhere");
    }

    /// Less the metadata, in which Helm keeps its records.
    fn rules(&self) -> Vec<Value> {
        let rules = RULES.into_iter().flat_map(|kind| self.k.list(kind, ""));
        let summary = |rule: Value| {
            let [name, generation] = ["name", "generation"].map(|field| &rule["metadata"][field]);
            json!([name, generation, rule["spec"], rule["webhooks"]])
        };
        rules.map(summary).collect()
    }

    fn is_helm_3(&self) -> bool {
        self.helm.run(&["version", "--short"]).success().starts_with("v3.")
    }
}

#[test]
#[ignore = "slow; .ci/slow long runs it"]
fn a_release_works_upgrades_without_touching_the_rules_and_leaves_the_trees_behind() {
    let site = Site::new("tenancy");
    let k = &site.k;
    let mut values = json!({"controller": {
        "excludedNamespaces": ["sandpit"],
        "includedNamespaceRegex": "[a-y].*",
        "managedNamespaceLabels": ["team.example.com/.*"],
        "managedNamespaceAnnotations": ["team.example.com/.*"],
        "unpropagatedLabels": ["local"],
        "unpropagatedAnnotations": ["local"],
        "noPropagationLabels": ["private=true"],
        "maxReconciles": 16,
        "apiserverQPSThrottle": 500,
        "quotaFailurePolicy": "Fail",
        "debugLogs": true,
    }});

    let hnc = "hnc-validating-webhook-configuration";
    k.create(VALIDATING, hnc, json!({}));
    assert_failed(site.upgrade(&[], &values), "coppice install --take-over");
    k.delete(VALIDATING, hnc);
    let url = format!("https://127.0.0.1:{}", coppice_sandbox::free_port().unwrap());
    let webhook = json!({"name": "objects.hnc.x-k8s.io", "clientConfig": {"url": url}, "sideEffects": "None", "admissionReviewVersions": ["v1"]});
    k.create(VALIDATING, "trees", json!({"webhooks": [webhook]}));
    assert_failed(site.upgrade(&[], &values), "HNC is installed (trees exists)");
    k.delete(VALIDATING, "trees");

    assert_contains(&site.upgrade(&[], &values).success(), "coppice uninstall --namespace tenancy");
    let first = site.serve("first");
    eventually(|| site.leader(), "first");
    let second = Pod::start(k, site.namespace, "second");
    let metrics = get(first.behind(&site.own(SERVICE, "coppice-metrics")), "/metrics");
    assert_contains(&metrics.unwrap(), "coppice_");

    k.namespace("team");
    k.subnamespace("team", "team-dev");
    k.bind("team/alice", "view");
    eventually(|| k.origin(BINDING, "team-dev/alice"), "team");
    let delete_copy = || k.dry_run().try_delete(BINDING, "team-dev/alice");
    eventually(|| delete_copy().is_err(), true);
    assert_refused(delete_copy(), 403, "propagated from namespace");
    k.namespace("sandpit");
    assert_refused(k.try_set_parent("team", "sandpit"), 403, "is not managed by HNC");

    eventually(|| site.coppice("doctor").code, Some(0));
    let deployed = site.own(DEPLOYMENT, "coppice");
    assert_contains(&site.coppice("install").success(), "only the admission rules are restored");
    assert_eq!(site.own(DEPLOYMENT, "coppice"), deployed);

    // The generations would show even a change that the controller has since undone.
    let filled = site.rules();
    let ways: &[&[&str]] = if site.is_helm_3() {
        &[&[]]
    } else {
        &[&["--server-side=true"], &["--server-side=false"]]
    };
    for (flags, replicas) in ways.iter().zip(3..) {
        values["replicas"] = json!(replicas);
        site.upgrade(flags, &values).success();
        assert_eq!(site.own(DEPLOYMENT, "coppice")["spec"]["replicas"], replicas);
        assert_eq!(site.rules(), filled, "{flags:?}");
    }

    site.network.route(&site.own(SERVICE, "coppice-webhook"), &second);
    first.terminate();
    eventually(|| site.leader(), "second");
    site.wait_for_admission();

    let owner = k.tenant("shop", json!({}));
    let kept = || {
        let objects = [
            (CRD, "subnamespaceanchors.hnc.x-k8s.io"),
            (ANCHOR, "team/team-dev"),
            (NAMESPACE, "team-dev"),
            (BINDING, "team-dev/alice"),
            (TENANT, "shop"),
            (NAMESPACE, "shop"),
        ];
        objects.map(|(kind, address)| {
            (k.uid(kind, address), k.get(kind, address)["metadata"]["deletionTimestamp"].take())
        })
    };
    let (before, definitions) = (kept(), k.list(CRD, ""));
    let uninstall =
        || site.helm.run(&["uninstall", "coppice", "--namespace", site.namespace]).success();
    uninstall();
    drop(second);
    assert!(site.own(DEPLOYMENT, "coppice").is_null());
    eventually(|| site.rules(), [Value::Null; 0]);
    eventually(|| owner.may("create", "/namespaces", ""), false);
    eventually(|| delete_copy().err(), None);
    eventually(|| k.dry_run().try_set_parent("default", "nowhere").err(), None);
    assert_eq!((kept(), k.list(CRD, "")), (before.clone(), definitions));

    // A new release finds everything. With the old leader's name, its Pod need not wait for the Lease.
    site.upgrade(&[], &values).success();
    let pod = site.serve("second");
    assert_eq!(kept(), before);
    eventually(|| owner.may("create", "/namespaces", ""), true);

    // The other way round from what the chart's notes advise.
    let finalizers = || k.get(ANCHOR, "team/team-dev")["metadata"]["finalizers"].take();
    uninstall();
    drop(pod);
    assert_eq!(finalizers(), json!(["hnc.x-k8s.io"]));
    site.coppice("uninstall").success();
    assert_eq!((finalizers(), kept()), (Value::Null, before));
}

#[test]
fn gitops_and_helm_adopt_an_installation_and_cert_managers_certificate_is_served() {
    let site = Site::new("coppice-system");
    let k = &site.k;
    site.coppice("install").success();
    let pod = site.serve("first");
    let filled = site.rules();

    // As a GitOps tool would.
    let file = k.plane.supervisor().dir().join("manifests.yaml");
    let printed =
        output(&mut k.command(COPPICE, &["install", "--dry-run", "-o", "yaml"])).success();
    fs::write(&file, printed).unwrap();
    for how in ["--server-side", "--server-side=false"] {
        k.kubectl(&format!("apply {how} -f {}", file.display())).success();
        assert_eq!(site.rules(), filled, "{how}");
    }
    drop(pod);

    let [certificate, _] = ["Certificate", "Issuer"].map(|kind| define_cert_managers(k, kind));
    let values = json!({"certManager": {"enabled": true}});
    let flags: &[&str] = if site.is_helm_3() {
        &["--take-ownership"]
    } else {
        &["--take-ownership", "--force-conflicts"]
    };
    site.upgrade(flags, &values).success();
    assert_eq!(site.rules(), filled);

    let wanted = k.call("GET", &format!("{certificate}/coppice-webhook"), &Value::Null).unwrap();
    let data = issue(&wanted["spec"]);
    let secret = format!("coppice-system/{}", text(&wanted["spec"]["secretName"]));
    k.create(SECRET, &secret, json!({"data": data}));
    let _pod = site.serve("first");
    let webhooks = k.get(VALIDATING, "coppice-validating-webhook-configuration")["webhooks"].take();
    assert_eq!(webhooks[0]["clientConfig"]["caBundle"], data["ca.crt"]);
}

/// A stand-in for one of cert-manager's CRDs. Returns the path of its objects.
fn define_cert_managers(k: &Api, kind: &str) -> String {
    let plural = format!("{}s", kind.to_lowercase());
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let spec = json!({
        "group": "cert-manager.io",
        "scope": "Namespaced",
        "names": {"plural": plural, "kind": kind},
        "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
    });
    k.create(CRD, &format!("{plural}.cert-manager.io"), json!({"spec": spec}));
    let served = || k.call("GET", "/apis/cert-manager.io/v1", &Value::Null).unwrap_or_default();
    eventually(|| served().to_string().contains(&plural), true);
    format!("/apis/cert-manager.io/v1/namespaces/coppice-system/{plural}")
}

/// The data of the Secret that cert-manager would make for a Certificate's spec.
fn issue(spec: &Value) -> Value {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let names: Vec<String> = items(&spec["dnsNames"]).iter().map(text).collect();
    let key = KeyPair::generate().unwrap();
    let leaf = CertificateParams::new(names).unwrap().signed_by(&key, &authority).unwrap();
    let [leaf, key, authority] =
        [leaf.pem(), key.serialize_pem(), authority.pem()].map(|pem| BASE64_STANDARD.encode(pem));
    json!({"tls.crt": leaf, "tls.key": key, "ca.crt": authority})
}
