//! A PostgreSQL of the test's own, on a socket in a temporary folder.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use gatewright_tests::{Scratch, run};

const NOBODY: u32 = 65534;

pub struct Cluster {
    server: Child,
    folder: Scratch,
}

impl Cluster {
    pub fn start() -> Self {
        let folder = Scratch::default();
        // It refuses to run as root.
        let is_root = folder.path().metadata().unwrap().uid() == 0;
        if is_root {
            chown(folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let command = |program| {
            let mut command = Command::new(program);
            command.current_dir(folder.path()).env("LC_ALL", "C").args(["-D", "data"]);
            if is_root {
                command.uid(NOBODY).gid(NOBODY);
            }
            command
        };
        run(command("initdb").args(["--no-sync", "--auth=trust", "--username=owner", "--encoding=UTF8"]), "")
            .succeeded();
        let mut postgres = command("postgres");
        // Autovacuum writes, which would look like the work of a statement.
        postgres.args(["--autovacuum=off", "-F", "-h", "", "-p", "5432", "-k"]).arg(folder.path());
        let mut server = postgres.stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(server.stderr.take().unwrap()).lines().map_while(Result::ok);
        let cluster = Self { server, folder };
        assert!(log.any(|line| line.contains("ready to accept connections")), "PostgreSQL did not start");
        std::thread::spawn(move || log.count());
        cluster
    }

    pub fn connect(&self, user: &str) -> Connection {
        let socket = UnixStream::connect(self.folder.path().join(".s.PGSQL.5432")).unwrap();
        let mut connection = Connection(BufReader::new(socket));
        connection.exchange("", &format!("\0\x03\0\0user\0{user}\0database\0postgres\0\0")).unwrap();
        connection
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // Unlike a kill, this ends its children and frees its shared memory.
        run(Command::new("sh").args(["-c", &format!("kill -INT {}", self.server.id())]), "");
        _ = self.server.wait();
    }
}

/// It sends each text as it is, as a simple query, which may hold many statements. `psql` would read it first.
pub struct Connection(BufReader<UnixStream>);

impl Connection {
    /// The rows of a query with one column, or the fields of its error.
    pub fn query(&mut self, sql: &str) -> Result<Vec<String>, String> {
        self.exchange("Q", &format!("{sql}\0"))
    }

    fn exchange(&mut self, kind: &str, body: &str) -> Result<Vec<String>, String> {
        let length = u32::try_from(body.len() + 4).unwrap().to_be_bytes();
        self.0.get_mut().write_all(&[kind.as_bytes(), &length, body.as_bytes()].concat()).unwrap();
        let (mut rows, mut error) = (Vec::new(), None);
        loop {
            let mut head = [0; 5];
            self.0.read_exact(&mut head).unwrap();
            let [kind, length @ ..] = head;
            let mut body = vec![0; u32::from_be_bytes(length) as usize - 4];
            self.0.read_exact(&mut body).unwrap();
            match kind {
                b'D' => rows.push(String::from_utf8_lossy(body.get(6..).unwrap_or_default()).into_owned()),
                b'E' => error = Some(String::from_utf8_lossy(&body).into_owned()),
                b'Z' => return error.map_or(Ok(rows), Err),
                _ => {}
            }
        }
    }
}
