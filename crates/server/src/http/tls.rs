//! HTTPS for the listener.

use super::HttpSettings;

#[derive(Clone)]
pub(super) struct Tls(#[cfg(feature = "tls")] Option<tokio_rustls::TlsAcceptor>);

impl Tls {
    pub fn new(settings: &HttpSettings) -> Result<Self, String> {
        match (&settings.tls_cert, &settings.tls_key) {
            #[cfg(feature = "tls")]
            (None, None) => Ok(Self(None)),
            #[cfg(feature = "tls")]
            (Some(chain), Some(key)) => {
                let config = harmony_tls::server_config(chain, key).map_err(|error| error.to_string())?;
                Ok(Self(Some(std::sync::Arc::new(config).into())))
            }
            #[cfg(not(feature = "tls"))]
            (None, None) => Ok(Self()),
            _ => Err("TLS needs both a certificate and a key, and a build with the feature tls".to_owned()),
        }
    }
}

#[cfg(feature = "tls")]
impl Tls {
    pub fn is_on(&self) -> bool {
        self.0.is_some()
    }

    /// `None` if the handshake fails.
    pub async fn secure(
        &self,
        stream: tokio::net::TcpStream,
    ) -> Option<tokio_rustls::server::TlsStream<tokio::net::TcpStream>> {
        self.0.as_ref()?.accept(stream).await.ok()
    }
}
