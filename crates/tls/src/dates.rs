//! Whether a certificate is current.

use std::time::{Duration, UNIX_EPOCH};

use rustls::{
    CertificateError, Error, RootCertStore,
    client::verify_server_cert_signed_by_trust_anchor,
    pki_types::{CertificateDer, UnixTime},
    server::ParsedCertificate,
};

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum OutOfDate {
    #[error("the certificate expired at {}", written(.0))]
    Expired(UnixTime),
    #[error("the certificate is not valid until {}", written(.0))]
    Early(UnixTime),
    #[error("the certificate expired before it began")]
    Never,
}

fn written(time: &UnixTime) -> humantime::Rfc3339Timestamp {
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs(time.as_secs()))
}

impl OutOfDate {
    pub(crate) fn told_by(error: &Error) -> Option<Self> {
        let Error::InvalidCertificate(error) = error else { return None };
        match error {
            CertificateError::ExpiredContext { not_after, .. } => Some(Self::Expired(*not_after)),
            CertificateError::NotValidYetContext { not_before, .. } => Some(Self::Early(*not_before)),
            CertificateError::Expired => Some(Self::Never),
            _ => None,
        }
    }
}

/// rustls shows no dates, but checks them before all else. Asking it spares the board a second X.509 parser.
pub(crate) fn check(certificate: &CertificateDer<'_>, now: UnixTime) -> Result<(), Error> {
    let parsed = ParsedCertificate::try_from(certificate)?;
    match verify_server_cert_signed_by_trust_anchor(&parsed, &RootCertStore::empty(), &[], now, &[]) {
        Err(error) if OutOfDate::told_by(&error).is_some() => Err(error),
        Err(error @ Error::InvalidCertificate(CertificateError::BadEncoding)) => Err(error),
        _ => Ok(()),
    }
}
