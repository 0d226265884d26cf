//! The webhook server's certificate, which is read from files or self-issued and kept in a Secret.

use std::{fs, path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use axum_server::tls_rustls::RustlsConfig;
use base64::prelude::{BASE64_STANDARD, Engine};
use coppice_api::{Resource, json::text};
use coppice_client::{Cluster, Path};
use jiff::{SignedDuration, Timestamp};
use prometheus_client::metrics::gauge::Gauge;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, PKCS_ECDSA_P256_SHA256, date_time_ymd,
};
use rustls::{
    RootCertStore,
    client::{WebPkiServerVerifier, danger::ServerCertVerifier},
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
};
use serde_json::{Value, json};
use tokio::{sync::watch, time::sleep};
use tracing::{info, warn};
use x509_parser::pem::Pem;

/// The name of the Secret that holds the webhook server's self-issued certificate.
pub const CERTIFICATE_SECRET: &str = "coppice-webhook-cert";
const VALID_YEARS: i16 = 10;
/// A certificate is replaced when it has less validity left than this.
const RENEWAL: SignedDuration = SignedDuration::from_hours(365 * 24);

const CHECK_INTERVAL: Duration = Duration::from_secs(2);
/// How long API servers get to pick up a new CA bundle before a certificate from it is served.
const SPREADING_TIME: Duration = Duration::from_secs(2);
/// How much later another replica's kubelet may update the files of a mounted Secret.
const MOUNTING_TIME: Duration = Duration::from_secs(180);

/// Where the webhook server's certificate comes from.
#[derive(Clone, Debug)]
pub enum CertificateSource {
    /// The controller issues it, and keeps it in the Secret [`CERTIFICATE_SECRET`].
    Issued,
    /// A folder with `tls.crt`, `tls.key` and, unless something else injects it, `ca.crt`.
    Folder(PathBuf),
}

/// A serving certificate with its key and CA, all in PEM.
#[derive(Clone, PartialEq)]
#[non_exhaustive]
pub struct Certificate {
    /// The certificate chain, leaf first, as in `tls.crt`.
    pub chain: Vec<u8>,
    /// The private key, as in `tls.key`.
    pub key: Vec<u8>,
    /// The CA bundle, as in `ca.crt`, or `None` if something else injects the `caBundle`.
    pub authority: Option<Vec<u8>>,
}

/// The desired and the stored `caBundle` of the webhook configurations, in base64. A `wanted` of
/// `None` leaves the field to an injector such as cert-manager.
#[derive(Default)]
pub(crate) struct Trust {
    pub wanted: watch::Sender<Option<String>>,
    pub published: watch::Sender<Option<String>>,
}

/// Serves the current certificate, and rotates it without failing a request.
pub(crate) struct CertRotator {
    source: CertificateSource,
    cluster: Cluster,
    namespace: String,
    host: String,
    current: Certificate,
    expiry: Gauge,
    pub tls: RustlsConfig,
    pub trust: Arc<Trust>,
}

impl CertRotator {
    pub async fn new(
        source: CertificateSource,
        cluster: Cluster,
        namespace: &str,
        host: String,
        expiry: Gauge,
    ) -> Result<Self> {
        let current = source.load(&cluster, namespace, &host, None).await?;
        let (tls, trust) = (current.tls().await?, Arc::<Trust>::default());
        trust.wanted.send_replace(current.ca_bundle());
        expiry.set(current.expiry_second());
        Ok(Self {
            source,
            cluster,
            namespace: namespace.to_owned(),
            host,
            current,
            expiry,
            tls,
            trust,
        })
    }

    pub async fn run(mut self, has_peers: bool) -> Result<()> {
        let peers_lag = match self.source {
            CertificateSource::Folder(_) if has_peers => MOUNTING_TIME,
            _ => CHECK_INTERVAL + SPREADING_TIME,
        };
        loop {
            sleep(CHECK_INTERVAL).await;
            if let Err(error) = self.rotate(peers_lag).await {
                warn!(error = format!("{error:#}"), "keeping the current certificate");
            }
        }
    }

    /// Switches to a new certificate, if there is one. The `caBundle` gets both CAs first.
    async fn rotate(&mut self, peers_lag: Duration) -> Result<()> {
        let next = self
            .source
            .load(&self.cluster, &self.namespace, &self.host, Some(&self.current))
            .await?;
        if next == self.current {
            return Ok(());
        }
        let tls = next.tls().await?;
        if next.authority != self.current.authority {
            let both = next.clone().also_trusting(Some(&self.current)).ca_bundle();
            self.trust.wanted.send_replace(both);
            let is_trusted =
                |bundle: &Option<String>| bundle.as_ref().is_none_or(|b| next.is_trusted_by(b));
            self.trust.published.subscribe().wait_for(is_trusted).await?;
            sleep(SPREADING_TIME).await;
        }
        self.tls.reload_from_config(tls.get_inner());
        self.expiry.set(next.expiry_second());
        info!("serving a new certificate");
        // Other replicas may switch later. Wait for them, then set the bundle that all want.
        if next.authority != self.current.authority {
            sleep(peers_lag).await;
            self.trust.wanted.send_replace(next.ca_bundle());
        }
        self.current = next;
        Ok(())
    }
}

impl CertificateSource {
    async fn load(
        &self,
        cluster: &Cluster,
        namespace: &str,
        host: &str,
        serving: Option<&Certificate>,
    ) -> Result<Certificate> {
        let Self::Folder(folder) = self else {
            return (kept_or_issued(cluster, namespace, host, serving).await).with_context(|| {
                format!("cannot keep a certificate in the Secret {namespace}/{CERTIFICATE_SECRET}")
            });
        };
        let read = |file: &str| {
            let file = folder.join(file);
            fs::read(&file).with_context(|| format!("cannot read {}", file.display()))
        };
        Ok(Certificate {
            chain: read("tls.crt")?,
            key: read("tls.key")?,
            authority: folder.join("ca.crt").exists().then(|| read("ca.crt")).transpose()?,
        })
    }
}

/// Returns the Secret's certificate if it is usable, or issues and stores a new one. With the
/// Secret, a restart writes nothing and all replicas serve the same certificate.
async fn kept_or_issued(
    cluster: &Cluster,
    namespace: &str,
    host: &str,
    serving: Option<&Certificate>,
) -> Result<Certificate> {
    let secrets = Path::of(&Resource::secrets(), Some(namespace));
    loop {
        let stored = cluster.get(secrets.clone().join(CERTIFICATE_SECRET)).await?;
        let kept = stored.as_ref().map(Certificate::from_secret);
        if let Some(kept) = kept.as_ref().filter(|kept| kept.will_serve(host).is_some()) {
            return Ok(kept.clone());
        }
        // Replicas that still serve the old certificate must stay trusted until they have switched.
        let issued = Certificate::issue(host)?.also_trusting(serving.or(kept.as_ref()));
        let secret = issued.to_secret(stored.as_ref());
        let written = match stored {
            Some(_) => cluster.update(secrets.clone().join(CERTIFICATE_SECRET), &secret).await,
            None => cluster.create(secrets.clone(), &secret).await,
        };
        match written {
            // Another replica wrote the Secret first, so use its certificate.
            Err(error) if error.code() == Some(409) => continue,
            written => written?,
        };
        info!(host, "issued a certificate");
        return Ok(issued);
    }
}

/// Generates a P-256 key, since a handshake with the default P-384 takes far longer.
fn new_key() -> Result<KeyPair> {
    Ok(KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?)
}

impl Certificate {
    /// Returns the CA bundle in base64, as a webhook's `caBundle` takes it.
    pub fn ca_bundle(&self) -> Option<String> {
        self.authority.as_ref().map(|pem| BASE64_STANDARD.encode(pem))
    }

    async fn tls(&self) -> Result<RustlsConfig> {
        let tls = RustlsConfig::from_pem(self.chain.clone(), self.key.clone()).await;
        tls.context("cannot serve with this certificate and key")
    }

    /// Returns the CA that signed the certificate, which is the first in its bundle.
    fn signer(&self) -> Option<&str> {
        const END: &str = "-----END CERTIFICATE-----";
        let bundle = str::from_utf8(self.authority.as_ref()?).ok()?;
        let first = bundle.split_inclusive(END).next()?;
        first.ends_with(END).then(|| first.trim())
    }

    /// Whether the base64 `bundle` contains this certificate's CA. This is true if the certificate
    /// comes without a CA, since something else then manages the bundle.
    pub fn is_trusted_by(&self, bundle: &str) -> bool {
        let bundle = BASE64_STANDARD.decode(bundle).unwrap_or_default();
        self.signer().is_none_or(|signer| String::from_utf8_lossy(&bundle).contains(signer))
    }

    fn also_trusting(mut self, other: Option<&Self>) -> Self {
        if let (Some(ours), Some(theirs)) = (&mut self.authority, other.and_then(Self::signer))
            && !String::from_utf8_lossy(ours).contains(theirs)
        {
            ours.extend(format!("\n{theirs}\n").bytes());
        }
        self
    }

    /// Returns when the leaf certificate expires, or `None` if it cannot be parsed.
    pub fn expiry(&self) -> Option<Timestamp> {
        let leaf = Pem::iter_from_buffer(&self.chain).next()?.ok()?;
        Timestamp::from_second(leaf.parse_x509().ok()?.validity().not_after.timestamp()).ok()
    }

    fn expiry_second(&self) -> i64 {
        self.expiry().map_or(0, Timestamp::as_second)
    }

    /// Issues a certificate from a new CA. The CA's key is discarded, so it can sign nothing else.
    fn issue(host: &str) -> Result<Self> {
        let year = Timestamp::now().to_zoned(jiff::tz::TimeZone::UTC).year();
        let expiry = date_time_ymd((year + VALID_YEARS).into(), 1, 1);

        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        authority.distinguished_name.push(DnType::CommonName, "coppice-ca");
        authority.not_after = expiry;
        let authority = CertifiedIssuer::self_signed(authority, new_key()?)?;

        let mut server = CertificateParams::new([host.to_owned()])?;
        server.distinguished_name.push(DnType::CommonName, "coppice");
        server.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        server.not_after = expiry;
        let key = new_key()?;
        Ok(Self {
            chain: server.signed_by(&key, &authority)?.pem().into(),
            key: key.serialize_pem().into(),
            authority: Some(authority.pem().into()),
        })
    }

    /// Returns `Some` if a client would still accept the certificate for `host` after `RENEWAL`.
    fn will_serve(&self, host: &str) -> Option<()> {
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(self.authority.as_ref()?).ok()?).ok()?;
        #[expect(deprecated, reason = "kube uses ring, and one provider is enough")]
        let provider = rustls::crypto::ring::default_provider();
        let verifier =
            WebPkiServerVerifier::builder_with_provider(Arc::new(roots), provider.into());
        let verifier = verifier.build().ok()?;
        let later = Timestamp::now().checked_add(RENEWAL).ok()?.as_duration();
        let later = UnixTime::since_unix_epoch(later.try_into().ok()?);
        let leaf = CertificateDer::from_pem_slice(&self.chain).ok()?;
        let host = ServerName::try_from(host).ok()?;
        verifier.verify_server_cert(&leaf, &[], &host, &[], later).ok()?;
        KeyPair::from_pem(str::from_utf8(&self.key).ok()?).ok().map(drop)
    }

    /// Reads the certificate from a TLS Secret, without validating it.
    pub fn from_secret(secret: &Value) -> Self {
        let field =
            |name: &str| BASE64_STANDARD.decode(text(secret, &format!("/data/{name}"))).ok();
        Self {
            chain: field("tls.crt").unwrap_or_default(),
            key: field("tls.key").unwrap_or_default(),
            authority: field("ca.crt"),
        }
    }

    fn to_secret(&self, replacing: Option<&Value>) -> Value {
        let blank = json!({"metadata": {"name": CERTIFICATE_SECRET}, "type": "kubernetes.io/tls"});
        let mut secret = replacing.cloned().unwrap_or(blank);
        let data = json!({
            "tls.crt": BASE64_STANDARD.encode(&self.chain),
            "tls.key": BASE64_STANDARD.encode(&self.key),
            "ca.crt": self.ca_bundle(),
        });
        json_patch::merge(&mut secret, &json!({"data": data}));
        secret
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kept_certificate_serves_only_its_own_host_and_authority() {
        let secret = Certificate::issue("127.0.0.1").unwrap().to_secret(None);
        let mut kept = Certificate::from_secret(&secret);
        assert_eq!(kept.will_serve("127.0.0.1"), Some(()));
        assert_eq!(kept.will_serve("coppice-webhook.coppice-system.svc"), None);
        kept.authority = Certificate::issue("127.0.0.1").unwrap().authority;
        assert_eq!(kept.will_serve("127.0.0.1"), None);
    }
}
