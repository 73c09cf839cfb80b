//! Being asked to stop, or to read the home file again.

use std::process::ExitCode;

use anyhow::Result;
use tokio::sync::{Mutex, mpsc};

/// The number of SIGINT, which is Ctrl-C.
pub const INTERRUPT: u8 = 2;

/// SIGINT, SIGTERM and SIGHUP, by number. They are caught from the moment that this is made.
pub struct Signals(Mutex<mpsc::UnboundedReceiver<u8>>);

impl Signals {
    #[cfg(unix)]
    pub fn catch() -> Result<Self> {
        Self::catch_these(&[1, INTERRUPT, 15])
    }

    /// A hub leaves SIGHUP to [`Hangups`].
    #[cfg(unix)]
    pub fn catch_for_hub() -> Result<Self> {
        Self::catch_these(&[INTERRUPT, 15])
    }

    #[cfg(unix)]
    fn catch_these(numbers: &[u8]) -> Result<Self> {
        let (sender, receiver) = mpsc::unbounded_channel();
        for &number in numbers {
            let mut signal = tokio::signal::unix::signal(i32::from(number).into())?;
            let sender = sender.clone();
            tokio::spawn(
                async move { while signal.recv().await.is_some() && sender.send(number).is_ok() {} },
            );
        }
        Ok(Self(receiver.into()))
    }

    #[cfg(not(unix))]
    pub fn catch() -> Result<Self> {
        let (sender, receiver) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            while tokio::signal::ctrl_c().await.is_ok() && sender.send(INTERRUPT).is_ok() {}
        });
        Ok(Self(receiver.into()))
    }

    #[cfg(not(unix))]
    pub fn catch_for_hub() -> Result<Self> {
        Self::catch()
    }

    pub async fn next(&self) -> u8 {
        self.0.lock().await.recv().await.unwrap_or(INTERRUPT)
    }

    /// Does `work` unless a signal comes first.
    pub async fn guard(&self, work: impl Future<Output = Result<ExitCode>>) -> Result<ExitCode> {
        self.unless_stopped(work).await.unwrap_or_else(|signal| Ok(exit_code(signal)))
    }

    /// What `work` gives, or the signal that came first.
    pub async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Result<T, u8> {
        tokio::select! {
            done = work => Ok(done),
            signal = self.next() => Err(signal),
        }
    }
}

/// SIGHUP, which no longer ends the process once this has been made.
pub struct Hangups(#[cfg(unix)] tokio::signal::unix::Signal);

impl Hangups {
    pub fn catch() -> Result<Self> {
        Ok(Self(
            #[cfg(unix)]
            tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup())?,
        ))
    }

    pub async fn next(&mut self) {
        #[cfg(unix)]
        if self.0.recv().await.is_some() {
            return;
        }
        std::future::pending().await
    }
}

/// As a shell reports a program that this signal ended.
pub fn exit_code(signal: u8) -> ExitCode {
    ExitCode::from(128 + signal)
}
