//! Reading the home file again when it changes, and on SIGHUP.
//!
//! It looks at the path a few times a second. Unlike a watch by the kernel, that follows a rename, a symbolic link
//! that is pointed elsewhere and a mounted folder alike.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel},
    time::{Duration, SystemTime},
};

use anyhow::Result;
use harmony_home::Home;
use tokio::sync::mpsc;

use crate::{
    hub::{parse_home, read_file},
    signals::Hangups,
};

const LOOK_EVERY: Duration = Duration::from_millis(250);
/// An editor may leave the file missing, empty or half written for a moment. That is no mistake.
const LOOKS_BEFORE_A_MISTAKE: u32 = 4;

/// Gives each edit once. Dropping it ends its thread.
pub struct HomeWatcher {
    edits: mpsc::Receiver<Result<Home>>,
    hangups: Hangups,
    read_now: SyncSender<()>,
}

impl HomeWatcher {
    /// Also gives the home as it is now. SIGHUP is caught from here on.
    pub fn start(path: &Path) -> Result<(Home, Self)> {
        let hangups = Hangups::catch()?;
        let stamp = Stamp::of(path);
        let (name, bytes) = read_file(path)?;
        let home = parse_home(path, &name, &bytes)?;
        let file = WatchedFile { path: path.to_owned(), stamp, still_for: None, last_given: Ok(bytes) };
        let (sender, edits) = mpsc::channel(1);
        let (read_now, requests) = sync_channel(1);
        std::thread::Builder::new()
            .name("harmony-home".to_owned())
            .spawn(move || file.keep_looking(&requests, &sender))?;
        Ok((home, Self { edits, hangups, read_now }))
    }

    /// Waits for the next edit, and gives the home or its first mistake. It may be dropped at any time.
    pub async fn next(&mut self) -> Result<Home> {
        loop {
            tokio::select! {
                Some(edit) = self.edits.recv() => return edit,
                () = self.hangups.next() => {
                    let _ = self.read_now.try_send(());
                }
            }
        }
    }
}

/// Differs whenever the content may.
#[derive(PartialEq)]
struct Stamp {
    is_regular: bool,
    bytes: u64,
    modified: Option<SystemTime>,
    /// The inode and when it changed, since a copy may keep the other two.
    #[cfg(unix)]
    inode: (u64, i64, i64),
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        let metadata = fs::metadata(path).ok()?;
        Some(Self {
            is_regular: metadata.is_file(),
            bytes: metadata.len(),
            modified: metadata.modified().ok(),
            #[cfg(unix)]
            inode: (metadata.ino(), metadata.ctime(), metadata.ctime_nsec()),
        })
    }
}

struct WatchedFile {
    path: PathBuf,
    stamp: Option<Stamp>,
    /// For how many looks it has stayed as it is, while a change has yet to be given.
    still_for: Option<u32>,
    /// The bytes, or why there were none.
    last_given: Result<Vec<u8>, String>,
}

impl WatchedFile {
    fn keep_looking(mut self, requests: &Receiver<()>, edits: &mpsc::Sender<Result<Home>>) {
        // What came through a pipe cannot be read twice.
        let is_regular = self.stamp.as_ref().is_some_and(|stamp| stamp.is_regular);
        loop {
            let edit = match requests.recv_timeout(LOOK_EVERY) {
                Ok(()) if is_regular => Some(self.read_on_request()),
                Err(RecvTimeoutError::Timeout) if is_regular => self.look(),
                Ok(()) => {
                    tracing::warn!("{} is no regular file, so it is not read again", self.path.display());
                    None
                }
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => return,
            };
            if edit.is_some_and(|edit| edits.blocking_send(edit).is_err()) {
                return;
            }
        }
    }

    /// Even if it is as it was, since a file that it names may have been mended.
    fn read_on_request(&mut self) -> Result<Home> {
        self.stamp = Stamp::of(&self.path);
        self.still_for = None;
        let (content, home) = self.read();
        self.last_given = content;
        home
    }

    fn look(&mut self) -> Option<Result<Home>> {
        let stamp = Stamp::of(&self.path);
        if stamp != self.stamp {
            self.stamp = stamp;
            self.still_for = Some(0);
            return None;
        }
        let looks = self.still_for? + 1;
        self.still_for = Some(looks);
        if looks != 1 && looks != LOOKS_BEFORE_A_MISTAKE {
            return None;
        }
        let (content, home) = self.read();
        if home.is_err() && looks < LOOKS_BEFORE_A_MISTAKE {
            return None;
        }
        self.still_for = None;
        let is_news = content != self.last_given;
        self.last_given = content;
        is_news.then_some(home)
    }

    fn read(&self) -> (Result<Vec<u8>, String>, Result<Home>) {
        match read_file(&self.path) {
            Ok((name, bytes)) => {
                let home = parse_home(&self.path, &name, &bytes);
                (Ok(bytes), home)
            }
            Err(error) => (Err(format!("{error:#}")), Err(error)),
        }
    }
}
