//! The store as an SQLite file, which the processes of one machine can share.
//!
//! A statement takes microseconds, so it runs on the caller's thread. Only the wait for another process is async.

use std::fs::{DirBuilder, Permissions};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use gatewright_eval::time::system_clock;
use gatewright_policy::Millis;
use rusqlite::{Connection, ErrorCode, OptionalExtension, TransactionBehavior, params};

use super::FORMAT;
use crate::locked;

const APPLICATION: i32 = i32::from_be_bytes(*b"GWst");
const SWEEP_MILLISECONDS: u64 = 60_000;
const BUSY_PAUSE: Duration = Duration::from_millis(1);

pub struct Sqlite {
    /// None if the user has no data folder.
    path: Option<PathBuf>,
    open: Mutex<Option<Open>>,
}

struct Open {
    connection: Connection,
    inode: u64,
    swept: Millis,
}

impl Open {
    fn at(path: &Path) -> Result<Self> {
        if let Some(folder) = path.parent() {
            DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        }
        // An existing file is not opened here, since closing it would drop this process's locks on it.
        if !path.exists() {
            std::fs::File::options().append(true).create(true).mode(0o600).open(path)?;
        }
        let file = path.metadata()?;
        ensure!(file.is_file(), "it is not a file");
        if file.len() == 0 && file.mode() & 0o077 != 0 {
            std::fs::set_permissions(path, Permissions::from_mode(0o600))?;
        }
        ensure!(path.metadata()?.mode() & 0o002 == 0, "every user can write to it, and so approve any call");
        let mut connection = Connection::open(path)?;
        connection.busy_timeout(Duration::ZERO)?;
        Self::claim(&mut connection)?;
        // A write then outlives the process without a sync. A power cut can lose the last ones.
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON",
        )?;
        Ok(Self { connection, inode: file.ino(), swept: 0 })
    }

    /// Makes the table in an empty file, and refuses a file that is not this version's.
    fn claim(connection: &mut Connection) -> Result<()> {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let (application, format, tables): (i32, i32, i32) = transaction.query_row(
            "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version",
            [],
            |row| row.try_into(),
        )?;
        if (application, tables) == (0, 0) {
            transaction.execute_batch(&format!(
                "PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {FORMAT};
                 CREATE TABLE entries (key TEXT PRIMARY KEY, expires INTEGER NOT NULL, value TEXT NOT NULL) STRICT"
            ))?;
            return Ok(transaction.commit()?);
        }
        ensure!(application == APPLICATION, "it is another program's database");
        ensure!(
            format == FORMAT,
            "it has format {format}, and this version of Gatewright reads format {FORMAT}"
        );
        Ok(())
    }
}

impl Sqlite {
    pub fn new(path: Option<PathBuf>) -> Self {
        Self { path, open: Mutex::default() }
    }

    pub fn exists(&self) -> bool {
        self.path.as_deref().is_some_and(Path::exists)
    }

    pub async fn get(&self, key: &str) -> Result<Option<String>> {
        self.run(|connection, now| {
            let mut select =
                connection.prepare_cached("SELECT value FROM entries WHERE key = ? AND expires > ?")?;
            select.query_row(params![key, now], |row| row.get(0)).optional()
        })
        .await
    }

    pub async fn keys(&self, prefix: &str) -> Result<Vec<String>> {
        self.run(|connection, now| {
            let mut select =
                connection.prepare("SELECT key FROM entries WHERE key GLOB ? AND expires > ?")?;
            select.query_map(params![format!("{prefix}*"), now], |row| row.get(0))?.collect()
        })
        .await
    }

    pub async fn swap(&self, key: &str, old: Option<&str>, new: Option<(&str, Millis)>) -> Result<bool> {
        let changed = self.run(|connection, now| match (old, new) {
            (None, Some((value, expires))) => connection
                .prepare_cached(
                    "INSERT INTO entries VALUES (?1, ?2, ?3)
                     ON CONFLICT DO UPDATE SET expires = ?2, value = ?3 WHERE expires <= ?4",
                )?
                .execute(params![key, expires, value, now]),
            (Some(old), Some((value, expires))) => connection
                .prepare_cached("UPDATE entries SET expires = ?, value = ? WHERE key = ? AND value = ?")?
                .execute(params![expires, value, key, old]),
            (old, None) => {
                connection.execute("DELETE FROM entries WHERE key = ? AND value = ?", params![key, old])
            }
        });
        Ok(changed.await? == 1)
    }

    /// Tries for as long as another process is writing.
    async fn run<T>(&self, statement: impl Fn(&Connection, Millis) -> rusqlite::Result<T>) -> Result<T> {
        let is_busy = |error: &anyhow::Error| {
            error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code) == Some(ErrorCode::DatabaseBusy)
        };
        loop {
            match self.try_to_run(&statement) {
                Err(error) if is_busy(&error) => {}
                done => return done,
            }
            tokio::time::sleep(BUSY_PAUSE).await;
        }
    }

    fn try_to_run<T>(&self, statement: impl Fn(&Connection, Millis) -> rusqlite::Result<T>) -> Result<T> {
        let path = self.path.as_deref().context("there is none, so give --state FILE")?;
        let (mut slot, now) = (locked(&self.open), system_clock());
        // After the file is deleted or replaced, other processes use the new one.
        slot.take_if(|open| !path.metadata().is_ok_and(|file| file.ino() == open.inode));
        let open = match &mut *slot {
            Some(open) => open,
            none => none.insert(Open::at(path)?),
        };
        if now.abs_diff(open.swept) > SWEEP_MILLISECONDS {
            open.swept = now;
            open.connection.execute("DELETE FROM entries WHERE expires <= ?", [now])?;
        }
        Ok(statement(&open.connection, now)?)
    }
}
