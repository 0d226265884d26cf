//! A throwaway certificate authority, so that other users of the machine cannot connect.

use std::{fs, path::Path};

use anyhow::Result;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, PKCS_ECDSA_P256_SHA256,
};
use ureq::tls::{RootCerts, TlsConfig};

pub(crate) const CA: &str = "ca.crt";
/// The serving certificate of every server, and the API server's client certificate for etcd.
pub(crate) const CERTIFICATE: &str = "server.crt";
pub(crate) const KEY: &str = "server.key";
pub(crate) const TOKEN_SIGNING_KEY: &str = "service-accounts.key";
pub(crate) const TOKEN_PUBLIC_KEY: &str = "service-accounts.pub";

/// Writes the files above into `dir`, and returns the authority's certificate.
pub(crate) fn write(dir: &Path) -> Result<String> {
    // The default, P-384, would make each handshake far slower than in a real cluster.
    let new_key = || KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256);
    let mut ca = CertificateParams::default();
    ca.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    ca.distinguished_name.push(DnType::CommonName, "sandbox-ca");
    let ca = CertifiedIssuer::self_signed(ca, new_key()?)?;

    let mut server = CertificateParams::new(["127.0.0.1".to_owned(), "localhost".to_owned()])?;
    server.distinguished_name.push(DnType::CommonName, "sandbox");
    server.extended_key_usages =
        vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
    let (server_key, token_key) = (new_key()?, new_key()?);

    for (file, pem) in [
        (CA, ca.pem()),
        (CERTIFICATE, server.signed_by(&server_key, &ca)?.pem()),
        (KEY, server_key.serialize_pem()),
        (TOKEN_SIGNING_KEY, token_key.serialize_pem()),
        (TOKEN_PUBLIC_KEY, token_key.public_key_pem()),
    ] {
        fs::write(dir.join(file), pem)?;
    }
    Ok(ca.pem())
}

#[expect(deprecated, reason = "kube uses ring, and one provider is enough")]
pub(crate) fn client_tls(roots: RootCerts) -> TlsConfig {
    TlsConfig::builder()
        .unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into())
        .root_certs(roots)
        .build()
}

pub(crate) fn random_token() -> Result<String> {
    let bytes: [u8; 24] = ring::rand::generate(&ring::rand::SystemRandom::new())
        .map_err(|_| anyhow::anyhow!("the system gives no random numbers"))?
        .expose();
    Ok(hex(&bytes))
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
