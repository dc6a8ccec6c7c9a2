//! A certificate for 127.0.0.1, and the two ends' settings.

use std::sync::Arc;

use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::{ClientConfig, RootCertStore, ServerConfig};

pub fn name() -> ServerName<'static> {
    "127.0.0.1".try_into().unwrap()
}

/// A new certificate, and a server that has it.
pub fn server_config() -> (CertificateDer<'static>, ServerConfig) {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let (certificate, key) = (made.cert.der(), PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into()));
    let server = ServerConfig::builder_with_provider(ring())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate.clone()], key)
        .unwrap();
    (certificate.clone(), server)
}

/// The client trusts only this server, and both offer only `protocol`.
pub fn configs(protocol: &str) -> (ClientConfig, Arc<ServerConfig>) {
    let (certificate, mut server) = server_config();
    let mut client = client_config(&certificate);
    client.alpn_protocols = vec![protocol.into()];
    server.alpn_protocols = vec![protocol.into()];
    (client, server.into())
}

pub fn client_config(trusted: &CertificateDer<'static>) -> ClientConfig {
    let mut roots = RootCertStore::empty();
    roots.add(trusted.clone()).unwrap();
    let builder = ClientConfig::builder_with_provider(ring()).with_safe_default_protocol_versions().unwrap();
    builder.with_root_certificates(roots).with_no_client_auth()
}

#[allow(deprecated, reason = "it has no post-quantum algorithms, but is quick to build")]
pub fn ring() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}
