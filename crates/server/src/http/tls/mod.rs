//! HTTPS for the listener.

#[cfg(feature = "tls")]
mod plain_http;
#[cfg(feature = "tls")]
mod renewal;

use super::HttpSettings;

#[derive(Clone)]
pub(super) struct Tls(#[cfg(feature = "tls")] Option<std::sync::Arc<renewal::Certificate>>);

impl Tls {
    pub fn new(settings: &HttpSettings) -> Result<Self, String> {
        match (&settings.tls_cert, &settings.tls_key) {
            #[cfg(feature = "tls")]
            (None, None) => Ok(Self(None)),
            #[cfg(feature = "tls")]
            (Some(chain), Some(key)) => {
                let certificate =
                    renewal::Certificate::watch(chain, key).map_err(|error| error.to_string())?;
                Ok(Self(Some(certificate.into())))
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
        let certificate = self.0.as_ref()?;
        if plain_http::is_spoken_on(&stream).await {
            let _ = plain_http::refuse(stream).await;
            return None;
        }
        let secured = certificate.acceptor().accept(stream).await;
        secured.inspect_err(|cause| tracing::debug!("a TLS handshake failed: {cause}")).ok()
    }
}
