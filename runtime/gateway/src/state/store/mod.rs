//! Texts by key, each with an expiry, that several processes change without losing a write.

mod address;
mod sqlite;
mod valkey;

use std::hash::{BuildHasher, RandomState};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use gatewright_policy::Millis;
use tokio::time::timeout;

use crate::{locked, note};
pub use address::Address;
use sqlite::Sqlite;
use valkey::Valkey;

/// Changes when an older version would misread what is stored.
const FORMAT: i32 = 1;
/// A store that takes longer over one read or write is down.
const PATIENCE: Duration = Duration::from_secs(2);
/// How long an update may keep losing to other processes' updates of its key.
const CONTEST_TIME: Duration = Duration::from_secs(10);
const TURNS: usize = 1024;

/// What an update does to its key.
pub enum Change {
    Keep,
    Put { value: String, expires: Millis },
    Remove,
}

enum Backend {
    Sqlite(Sqlite),
    Valkey(Valkey),
}

/// It opens on first use, and again after a failure.
pub struct Store {
    backend: Backend,
    /// For messages, so it holds no password.
    name: String,
    /// One process's updates of a key take turns, so that they compete only with other processes'.
    turns: Box<[tokio::sync::Mutex<()>]>,
    hasher: RandomState,
    /// After a failure: until when the store is not tried, and why.
    outage: Mutex<Option<(Instant, String)>>,
    is_wanted: AtomicBool,
}

impl Store {
    pub fn new(address: Address) -> Self {
        Self {
            name: address.to_string(),
            backend: match address {
                Address::DataFolder => Backend::Sqlite(Sqlite::new(address::default_file())),
                Address::File(path) => Backend::Sqlite(Sqlite::new(Some(path))),
                Address::Valkey(client) => Backend::Valkey(Valkey::new(*client)),
            },
            turns: (0..TURNS).map(|_| tokio::sync::Mutex::default()).collect(),
            hasher: RandomState::new(),
            outage: Mutex::default(),
            is_wanted: AtomicBool::new(false),
        }
    }

    pub fn is_embedded(&self) -> bool {
        matches!(self.backend, Backend::Sqlite(_))
    }

    /// Whether anything has tried to use it.
    pub fn is_wanted(&self) -> bool {
        self.is_wanted.load(Ordering::Relaxed)
    }

    /// Fails if it is a file that no proxy has made, so that a mistyped path does not pass for an empty store.
    pub fn expect_existing(&self) -> Result<()> {
        match &self.backend {
            Backend::Sqlite(file) if !file.exists() => {
                bail!("there is no state in {}: give the --state of the proxy or the server", self.name)
            }
            _ => Ok(()),
        }
    }

    /// Reads, decides and writes as one step. `decide` runs again if another process has written in between.
    pub async fn update<T>(
        &self,
        key: &str,
        mut decide: impl FnMut(Option<&str>) -> Result<(Change, T)>,
    ) -> Result<T> {
        let _turn = self.turns[self.hasher.hash_one(key) as usize % TURNS].lock().await;
        let start = Instant::now();
        while start.elapsed() < CONTEST_TIME {
            let old = self.get(key).await?;
            let (change, decided) = decide(old.as_deref())?;
            if self.swap(key, old.as_deref(), &change).await? {
                return Ok(decided);
            }
        }
        bail!("other processes keep changing the state in {}", self.name)
    }

    pub async fn get(&self, key: &str) -> Result<Option<String>> {
        match &self.backend {
            Backend::Sqlite(file) => self.guarded(file.get(key)).await,
            Backend::Valkey(server) => self.guarded(Box::pin(server.get(key))).await,
        }
    }

    pub async fn keys(&self, prefix: &str) -> Result<Vec<String>> {
        match &self.backend {
            Backend::Sqlite(file) => self.guarded(file.keys(prefix)).await,
            Backend::Valkey(server) => self.guarded(Box::pin(server.keys(prefix))).await,
        }
    }

    /// Makes the change only if the key still has the value `old`.
    async fn swap(&self, key: &str, old: Option<&str>, change: &Change) -> Result<bool> {
        let new = match change {
            Change::Put { value, expires } => Some((&**value, *expires)),
            Change::Remove if old.is_some() => None,
            Change::Keep | Change::Remove => return Ok(true),
        };
        match &self.backend {
            Backend::Sqlite(file) => self.guarded(file.swap(key, old, new)).await,
            Backend::Valkey(server) => self.guarded(Box::pin(server.swap(key, old, new))).await,
        }
    }

    async fn guarded<T>(&self, operation: impl Future<Output = Result<T>>) -> Result<T> {
        self.is_wanted.store(true, Ordering::Relaxed);
        let start = Instant::now();
        if let Some((_, cause)) = locked(&self.outage).as_ref().filter(|(until, _)| start < *until) {
            bail!("{cause}");
        }
        let done = timeout(PATIENCE, operation).await;
        let done = done.unwrap_or_else(|_| Err(anyhow!("it did not answer in {} s", PATIENCE.as_secs())));
        let done = done.with_context(|| format!("cannot use the state in {}", self.name));
        // The calls in line behind a slow failure fail at once, and do not each wait as long.
        let outage =
            done.as_ref().err().map(|error| (Instant::now() + start.elapsed() / 2, format!("{error:#}")));
        if std::mem::replace(&mut *locked(&self.outage), outage).is_some() && done.is_ok() {
            note(format_args!("the state in {} is available again", self.name));
        }
        done
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;
    use std::path::Path;
    use std::sync::Arc;

    use gatewright_eval::time::system_clock;

    use super::*;

    fn at(path: &Path) -> Store {
        Store::new(Address::File(path.to_owned()))
    }

    async fn put(store: &Store, key: &str, expires: Millis) -> Result<()> {
        store.update(key, |_| Ok((Change::Put { value: "v".into(), expires }, ()))).await
    }

    #[tokio::test(flavor = "multi_thread")]
    async fn stores_on_one_file_lose_no_update() {
        let folder = tempfile::tempdir().unwrap();
        let stores = [(); 4].map(|()| Arc::new(at(&folder.path().join("new/state.db"))));
        let count = |old: Option<&str>| {
            let value = (old.map_or(0, |old| old.parse::<u32>().unwrap()) + 1).to_string();
            Ok((Change::Put { value, expires: Millis::MAX }, ()))
        };
        let tasks = Vec::from_iter(
            stores
                .iter()
                .cycle()
                .take(1000)
                .cloned()
                .map(|store| tokio::spawn(async move { store.update("n", count).await.unwrap() })),
        );
        for task in tasks {
            task.await.unwrap();
        }
        assert_eq!(stores[0].get("n").await.unwrap().unwrap(), "1000");
    }

    #[tokio::test]
    async fn an_expired_key_is_absent_and_can_be_written_again() {
        let folder = tempfile::tempdir().unwrap();
        let store = at(&folder.path().join("state.db"));
        for (key, expires) in [("a:old", system_clock() - 1), ("a:new", Millis::MAX), ("b:new", Millis::MAX)]
        {
            put(&store, key, expires).await.unwrap();
        }
        assert_eq!(store.get("a:old").await.unwrap(), None);
        assert_eq!(store.keys("a:").await.unwrap(), ["a:new"]);
        put(&store, "a:old", Millis::MAX).await.unwrap();
        store.update("a:new", |_| Ok((Change::Remove, ()))).await.unwrap();
        assert_eq!(store.keys("a:").await.unwrap(), ["a:old"]);
    }

    #[tokio::test]
    async fn only_the_owner_can_read_the_files() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("touched.db"), "").unwrap();
        let stores = ["touched.db", "new/state.db"].map(|name| at(&folder.path().join(name)));
        for store in &stores {
            put(store, "a", Millis::MAX).await.unwrap();
        }
        for name in ["touched.db", "touched.db-wal", "new", "new/state.db", "new/state.db-wal"] {
            let mode = folder.path().join(name).metadata().unwrap().permissions().mode();
            assert_eq!(mode & 0o077, 0, "{name}");
        }
    }

    #[tokio::test]
    async fn another_file_or_format_is_refused_and_left_as_it_is() {
        let folder = tempfile::tempdir().unwrap();
        let [text, foreign, newer] = ["text", "foreign", "newer"].map(|name| folder.path().join(name));
        std::fs::write(&text, "These are somebody's notes.").unwrap();
        rusqlite::Connection::open(&foreign).unwrap().execute_batch("CREATE TABLE t (c)").unwrap();
        put(&at(&newer), "a", Millis::MAX).await.unwrap();
        rusqlite::Connection::open(&newer).unwrap().pragma_update(None, "user_version", FORMAT + 1).unwrap();
        for (path, cause) in [(text, "not a database"), (foreign, "another program"), (newer, "format 2")] {
            let before = std::fs::read(&path).unwrap();
            let error = format!("{:#}", put(&at(&path), "a", Millis::MAX).await.unwrap_err());
            assert!(error.contains(cause) && error.contains(path.to_str().unwrap()), "{error}");
            assert_eq!(std::fs::read(&path).unwrap(), before);
        }
    }

    #[tokio::test]
    async fn stores_meet_again_in_a_new_file_after_theirs_is_deleted() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("own/state.db");
        let (old, new) = (at(&path), at(&path));
        put(&old, "before", Millis::MAX).await.unwrap();
        std::fs::remove_dir_all(path.parent().unwrap()).unwrap();
        put(&new, "after", Millis::MAX).await.unwrap();
        assert_eq!(old.keys("").await.unwrap(), ["after"]);
    }
}
