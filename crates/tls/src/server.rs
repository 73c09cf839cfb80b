//! A server's certificate and key.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use rustls::{
    Error, ServerConfig,
    crypto::ring::default_provider,
    pki_types::{CertificateDer, PrivateKeyDer, UnixTime, pem::PemObject},
};

use crate::{OutOfDate, TlsError, certificates, dates, read};

/// What the file of a certificate with its chain, and that of its private key, held at one time.
#[derive(PartialEq)]
pub struct PemPair {
    chain_file: PathBuf,
    chain: Vec<u8>,
    key_file: PathBuf,
    key: Vec<u8>,
}

pub struct ServerCertificate {
    pub config: Arc<ServerConfig>,
    own: CertificateDer<'static>,
}

impl PemPair {
    pub fn read(chain_file: &Path, key_file: &Path) -> Result<Self, TlsError> {
        Ok(Self {
            chain_file: chain_file.to_owned(),
            chain: read(chain_file)?,
            key_file: key_file.to_owned(),
            key: read(key_file)?,
        })
    }

    pub fn parse(&self) -> Result<ServerCertificate, TlsError> {
        let provider = Arc::new(default_provider());
        let key =
            PrivateKeyDer::from_pem_slice(&self.key).map_err(|_| TlsError::NoKey(self.key_file.clone()))?;
        if provider.key_provider.load_private_key(key.clone_key()).is_err() {
            return Err(TlsError::UnusableKey(self.key_file.clone()));
        }
        let chain = certificates(&self.chain_file, &self.chain)?;
        let own = chain[0].clone();
        let builder = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        match builder.with_no_client_auth().with_single_cert(chain, key) {
            Ok(config) => Ok(ServerCertificate { config: Arc::new(config), own }),
            Err(Error::InconsistentKeys(_)) => {
                Err(TlsError::OtherKey { chain: self.chain_file.clone(), key: self.key_file.clone() })
            }
            Err(cause) => Err(TlsError::Rejected { file: self.chain_file.clone(), cause }),
        }
    }
}

impl ServerCertificate {
    pub fn out_of_date(&self) -> Option<OutOfDate> {
        let now = UnixTime::since_unix_epoch(std::time::UNIX_EPOCH.elapsed().unwrap_or_default());
        OutOfDate::told_by(&dates::check(&self.own, now).err()?)
    }
}
