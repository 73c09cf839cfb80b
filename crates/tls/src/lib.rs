//! rustls on ring, which cross-builds with a C compiler alone. The roots are bundled, because a
//! board's own may not be where a library looks.

// rustls frowns on ring for lacking post-quantum key exchange; its alternative is far larger.
#![allow(deprecated)]

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use rustls::{
    ClientConfig, RootCertStore, ServerConfig,
    crypto::ring::default_provider,
    pki_types::{
        CertificateDer, PrivateKeyDer,
        pem::{self, PemObject},
    },
};

#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    #[error("{}: {cause}", .file.display())]
    Unreadable { file: PathBuf, cause: pem::Error },
    #[error("{}: it holds no PEM certificate", .0.display())]
    NoCertificate(PathBuf),
    /// Without the parser's own error, which may quote a line of the key.
    #[error("{}: it cannot be read as a PEM private key", .0.display())]
    NoKey(PathBuf),
    #[error("{}: {cause}", .file.display())]
    Rejected { file: PathBuf, cause: rustls::Error },
    #[error(transparent)]
    Provider(#[from] rustls::Error),
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, TlsError> {
    let all: Vec<_> = CertificateDer::pem_file_iter(file)
        .and_then(Iterator::collect)
        .map_err(|cause| TlsError::Unreadable { file: file.to_owned(), cause })?;
    if all.is_empty() { Err(TlsError::NoCertificate(file.to_owned())) } else { Ok(all) }
}

/// Trusts the public roots, and the authorities in the PEM file `ca_file`.
pub fn client_config(ca_file: Option<&Path>) -> Result<ClientConfig, TlsError> {
    let mut roots = RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.to_vec() };
    if let Some(file) = ca_file {
        for authority in certificates(file)? {
            roots.add(authority).map_err(|cause| TlsError::Rejected { file: file.to_owned(), cause })?;
        }
    }
    let builder = ClientConfig::builder_with_provider(Arc::new(default_provider()))
        .with_safe_default_protocol_versions()?;
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}

/// From PEM files: the certificate with its chain, and the private key.
pub fn server_config(chain: &Path, key: &Path) -> Result<ServerConfig, TlsError> {
    let private = PrivateKeyDer::from_pem_file(key).map_err(|_| TlsError::NoKey(key.to_owned()))?;
    ServerConfig::builder_with_provider(Arc::new(default_provider()))
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(certificates(chain)?, private)
        .map_err(|cause| TlsError::Rejected { file: chain.to_owned(), cause })
}

/// An HTTP client's builder that trusts what [`client_config`] does.
#[cfg(feature = "http-client")]
pub fn http_client(ca_file: Option<&Path>) -> Result<reqwest::ClientBuilder, TlsError> {
    let builder = reqwest::Client::builder().tls_backend_preconfigured(client_config(ca_file)?);
    Ok(builder
        .user_agent(concat!("harmony-mcp/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(std::time::Duration::from_secs(10)))
}
