//! HTTPS: whom we trust, and the handshake.

use std::cell::RefCell;
use std::io::{self, BufReader};
use std::path::Path;
use std::sync::{Arc, LazyLock};

use futures_rustls::TlsConnector;
use futures_rustls::client::TlsStream;
use futures_rustls::pki_types::pem::PemObject;
use futures_rustls::pki_types::{CertificateDer, ServerName};
use futures_rustls::rustls::{self, CertificateError, ClientConfig, RootCertStore};
use hueless::net::TcpStream;
use rustix::fs::{Mode, OFlags};

use super::super::failure::Failure;
use super::Outcome;
use crate::host::{self, Access, Target};

const EXTRA_ROOTS: &str = "NODE_EXTRA_CA_CERTS";

/// Those that cannot be read are left out, so a server that needs one is refused.
static SYSTEM_ROOTS: LazyLock<RootCertStore> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots
});

// Each engine has its own, since each has its own environment.
thread_local!(static CONFIG: RefCell<Option<Arc<ClientConfig>>> = const { RefCell::new(None) });

pub(super) async fn secure(stream: TcpStream, host: &str) -> Outcome<TlsStream<TcpStream>> {
    let name = ServerName::try_from(host.to_owned()).map_err(|_| {
        Failure::new("ERR_TLS_CERT_ALTNAME_INVALID", format!("No certificate can have the name {host}"))
    })?;
    TlsConnector::from(config().await?).connect(name, stream).await.map_err(explain)
}

async fn config() -> Outcome<Arc<ClientConfig>> {
    if let Some(config) = CONFIG.with_borrow(Clone::clone) {
        return Ok(config);
    }
    let extra = extra_roots()?;
    let made = hueless::spawn_blocking(move || configure(extra)).await.map_err(io::Error::other).flatten();
    let config = made.map_err(|error| {
        Failure::new(
            "ERR_TLS_INVALID_CONTEXT",
            format!("Cannot use the certificates of {EXTRA_ROOTS}: {error}"),
        )
    })?;
    Ok(CONFIG.with_borrow_mut(|slot| slot.get_or_insert(Arc::new(config)).clone()))
}

fn extra_roots() -> Outcome<Option<Target>> {
    let host = host::current();
    let variable = host.settings.env.iter().rfind(|(name, _)| name == EXTRA_ROOTS);
    let Some((_, path)) = variable.filter(|(_, path)| !path.is_empty()) else { return Ok(None) };
    host::granted(Path::new(path), Access::Read).map(Some).ok_or_else(|| {
        let message =
            format!("Access denied: this script was not allowed to read '{path}' for {EXTRA_ROOTS}");
        Failure::new("ERR_ACCESS_DENIED", message)
    })
}

fn configure(extra: Option<Target>) -> io::Result<ClientConfig> {
    let mut roots = SYSTEM_ROOTS.clone();
    if let Some(file) = extra {
        let file = BufReader::new(file.open(OFlags::RDONLY, Mode::empty())?);
        for certificate in CertificateDer::pem_reader_iter(file) {
            roots.add(certificate.map_err(io::Error::other)?).map_err(io::Error::other)?;
        }
    }
    #[allow(deprecated, reason = "it has no post-quantum algorithms, but is quick to build")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let mut config = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .expect("ring has the default versions")
        .with_root_certificates(roots)
        .with_no_client_auth();
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(config)
}

fn explain(error: io::Error) -> Failure {
    use CertificateError::*;
    let code = match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(reason)) => match reason {
            Expired | ExpiredContext { .. } => "CERT_HAS_EXPIRED",
            NotValidYet | NotValidYetContext { .. } => "CERT_NOT_YET_VALID",
            NotValidForName | NotValidForNameContext { .. } => "ERR_TLS_CERT_ALTNAME_INVALID",
            _ => "UNABLE_TO_VERIFY_LEAF_SIGNATURE",
        },
        Some(_) => "EPROTO",
        None => "ECONNRESET",
    };
    Failure::new(code, format!("The TLS handshake failed: {error}"))
}
