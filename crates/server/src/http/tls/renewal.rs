//! Serving the certificate that is in the files now.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use harmony_tls::{OutOfDate, PemPair, ServerCertificate, TlsError};
use tokio::{sync::watch, task::spawn_blocking, time::sleep};
use tokio_rustls::TlsAcceptor;
use tokio_util::task::AbortOnDropHandle;

const LOOK_EVERY: Duration = Duration::from_secs(1);

pub(super) struct Certificate {
    served: watch::Receiver<ServerCertificate>,
    _watching: AbortOnDropHandle<()>,
}

impl Certificate {
    pub fn watch(chain: &Path, key: &Path) -> Result<Self, TlsError> {
        let pair = PemPair::read(chain, key)?;
        let (sender, served) = watch::channel(pair.parse()?);
        let files =
            Files { chain: chain.to_owned(), key: key.to_owned(), last_seen: Ok(pair), is_new: false };
        Ok(Self { served, _watching: AbortOnDropHandle::new(tokio::spawn(keep_current(files, sender))) })
    }

    pub fn acceptor(&self) -> TlsAcceptor {
        Arc::clone(&self.served.borrow().config).into()
    }
}

struct Files {
    chain: PathBuf,
    key: PathBuf,
    /// What they held, or why they could not be read.
    last_seen: Result<PemPair, String>,
    is_new: bool,
}

impl Files {
    /// Reads the disk. A change counts once two looks agree, since a chain that is cut short between
    /// two certificates would pass for a whole one.
    fn settled_change(&mut self) -> Option<Result<ServerCertificate, String>> {
        let seen = PemPair::read(&self.chain, &self.key).map_err(|error| error.to_string());
        if seen != self.last_seen {
            self.last_seen = seen;
            self.is_new = true;
            return None;
        }
        let is_new = std::mem::take(&mut self.is_new);
        is_new.then(|| seen?.parse().map_err(|error| error.to_string()))
    }
}

async fn keep_current(mut files: Files, served: watch::Sender<ServerCertificate>) {
    let mut warned_of: Option<OutOfDate> = None;
    loop {
        let out_of_date = served.borrow().out_of_date();
        if let Some(cause) = out_of_date.filter(|_| out_of_date != warned_of) {
            tracing::warn!(
                "{}: by the hub's clock {cause}, so clients will refuse it",
                files.chain.display()
            );
        }
        warned_of = out_of_date;
        sleep(LOOK_EVERY).await;
        let looked = spawn_blocking(move || (files.settled_change(), files)).await;
        let Ok((change, returned)) = looked else { return };
        files = returned;
        match change {
            Some(Ok(certificate)) => {
                served.send_replace(certificate);
                tracing::info!("{}: the new certificate is being served", files.chain.display());
            }
            Some(Err(cause)) => tracing::warn!("the earlier certificate is still served: {cause}"),
            None => {}
        }
    }
}
