//! Why a connection failed, in words that say what to mend.

use std::{error::Error as StdError, io};

use rustls::{AlertDescription, CertificateError, Error, InvalidMessage};

use crate::{OutOfDate, USABLE_KEYS};

/// The innermost cause of a client's error. The outer ones say only that a request failed.
pub fn root_cause(mut error: &(dyn StdError + 'static)) -> String {
    loop {
        if let Some(tls) = error.downcast_ref::<Error>() {
            return explain(tls);
        }
        // The `source` of an I/O error skips the error that it wraps.
        if let Some(wrapped) = error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
            error = wrapped;
        } else if let Some(source) = error.source() {
            error = source;
        } else {
            return error.to_string();
        }
    }
}

fn explain(error: &Error) -> String {
    const UNTRUSTED: &str = "its certificate is self-signed or from an unknown authority; \
                             give that certificate, or its authority's, as the CA file";
    if let Some(cause) = OutOfDate::told_by(error) {
        return cause.to_string();
    }
    match error {
        Error::InvalidCertificate(CertificateError::UnknownIssuer) => UNTRUSTED.to_owned(),
        Error::InvalidCertificate(CertificateError::Other(other))
            if other.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity) =>
        {
            UNTRUSTED.to_owned()
        }
        Error::InvalidCertificate(CertificateError::BadSignature) => {
            "its certificate's signature is wrong; the CA file may hold an earlier one of the same name"
                .to_owned()
        }
        Error::InvalidCertificate(
            CertificateError::UnsupportedSignatureAlgorithmContext { .. }
            | CertificateError::UnsupportedSignatureAlgorithmForPublicKeyContext { .. },
        ) => format!(
            "its certificate is signed in a way that cannot be checked; use SHA-256 and {USABLE_KEYS}"
        ),
        Error::AlertReceived(AlertDescription::HandshakeFailure) => {
            format!("it refused the TLS handshake, as it does if its key is not {USABLE_KEYS}")
        }
        Error::InvalidMessage(InvalidMessage::InvalidContentType) => {
            "it does not speak TLS on this port; the URL may need http://".to_owned()
        }
        other => other.to_string(),
    }
}
