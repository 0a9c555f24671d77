//! The store on a Valkey or Redis server, which several machines can share.

use std::sync::{LazyLock, Mutex, Once};

use anyhow::Result;
use gatewright_eval::time::system_clock;
use gatewright_policy::Millis;
use redis::aio::MultiplexedConnection;
use redis::{AsyncCommands, AsyncConnectionConfig, Client, InfoDict, RedisResult, ScanOptions, Script};

use super::{FORMAT, PATIENCE};
use crate::{locked, note};

/// An empty text stands for no value.
static SWAP: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        "if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 0 end
         if ARGV[2] == '' then redis.call('DEL', KEYS[1]) else redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3]) end
         return 1",
    )
});

pub struct Valkey {
    client: Client,
    connection: Mutex<Option<MultiplexedConnection>>,
}

fn named(key: &str) -> String {
    format!("gatewright:{FORMAT}:{key}")
}

/// Forgets the connection unless its command succeeds. One that has hung may never recover.
struct Attempt<'a>(Option<&'a Valkey>);

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        self.0.inspect(|server| *locked(&server.connection) = None);
    }
}

impl Valkey {
    pub fn new(client: Client) -> Self {
        Self { client, connection: Mutex::default() }
    }

    pub async fn get(&self, key: &str) -> Result<Option<String>> {
        let key = &named(key);
        self.read(|mut connection| async move { connection.get(key).await }).await
    }

    pub async fn keys(&self, prefix: &str) -> Result<Vec<String>> {
        let scan = |mut connection: MultiplexedConnection| async move {
            let options = ScanOptions::default().with_pattern(named(prefix) + "*").with_count(10_000);
            let (mut found, mut keys) = (connection.scan_options::<String>(options).await?, Vec::new());
            while let Some(key) = found.next_item().await {
                keys.extend(key?.strip_prefix(&named("")).map(str::to_owned));
            }
            // A scan can give a key twice.
            keys.sort();
            keys.dedup();
            Ok(keys)
        };
        self.read(scan).await
    }

    /// It is never sent twice: if its answer is lost, it may have been made.
    pub async fn swap(&self, key: &str, old: Option<&str>, new: Option<(&str, Millis)>) -> Result<bool> {
        let ((value, expires), mut swap) = (new.unwrap_or_default(), SWAP.key(named(key)));
        // A length of time, so that the server's clock need not agree with this one.
        swap.arg(old.unwrap_or_default()).arg(value).arg((expires - system_clock()).max(1));
        self.run(|mut connection| async move { swap.invoke_async(&mut connection).await }).await
    }

    /// A server closes idle connections, which only the next command finds out.
    async fn read<T, F: Future<Output = RedisResult<T>>>(
        &self,
        command: impl Fn(MultiplexedConnection) -> F,
    ) -> Result<T> {
        let was_connected = locked(&self.connection).is_some();
        match self.run(&command).await {
            Err(_) if was_connected => self.run(&command).await,
            done => done,
        }
    }

    async fn run<T, F: Future<Output = RedisResult<T>>>(
        &self,
        command: impl FnOnce(MultiplexedConnection) -> F,
    ) -> Result<T> {
        let (mut attempt, known) = (Attempt(Some(self)), locked(&self.connection).clone());
        let connection = match known {
            Some(connection) => Ok(connection),
            None => self.connect().await,
        };
        let done = async { command(connection?).await }.await;
        attempt.0.take_if(|_| done.is_ok());
        // Its message already holds its cause.
        done.map_err(|error| anyhow::anyhow!("{error}"))
    }

    async fn connect(&self) -> RedisResult<MultiplexedConnection> {
        static WARNED: Once = Once::new();
        let settings =
            AsyncConnectionConfig::new().set_connection_timeout(Some(PATIENCE)).set_response_timeout(None);
        let mut connection = self.client.get_multiplexed_async_connection_with_config(&settings).await?;
        // An account need not be allowed to ask this.
        if let Ok(memory) = redis::cmd("INFO").arg("memory").query_async::<InfoDict>(&mut connection).await
            && memory.get::<u64>("maxmemory").is_some_and(|bytes| bytes > 0)
            && memory.get::<String>("maxmemory_policy").is_some_and(|policy| policy != "noeviction")
        {
            WARNED.call_once(|| {
                note("warning: the state's server evicts keys, which resets limits and marks: set its maxmemory-policy to noeviction")
            });
        }
        *locked(&self.connection) = Some(connection.clone());
        Ok(connection)
    }
}
