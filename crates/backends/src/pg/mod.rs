//! States as rows of a PostgreSQL table, under the advisory locks that OpenTofu takes.
//!
//! A state's lock is the id of its row. One that has no row yet takes a lock that stands for the
//! whole table, and so a run with a row must find that one free too.

mod address;
mod scram;
mod wire;

use std::sync::Arc;

use stead_core::{Diagnostic, Result};

use self::address::Address;
use self::wire::{Connection, Failure};
use crate::settings::Shape::{Flag, Text};
use crate::settings::{Given, Kind, argument};
use crate::web::md5;
use crate::{Attempt, Backend, Holder, Slot};

const UNDEFINED_TABLE: &str = "42P01";
/// From version 14 a server may end a session that idles, as one does during a long apply.
const STAY_CONNECTED: &str =
    "SELECT set_config(name, '0', false) FROM pg_settings WHERE name = 'idle_session_timeout'";

pub(crate) const KIND: Kind = Kind {
    name: "pg",
    arguments: &[
        argument("conn_str", Text).env(&["PG_CONN_STR"]),
        argument("schema_name", Text).env(&["PG_SCHEMA_NAME"]),
        argument("table_name", Text).env(&["PG_TABLE_NAME"]),
        argument("index_name", Text).env(&["PG_INDEX_NAME"]),
        argument("skip_schema_creation", Flag).env(&["PG_SKIP_SCHEMA_CREATION"]),
        argument("skip_table_creation", Flag).env(&["PG_SKIP_TABLE_CREATION"]),
        argument("skip_index_creation", Flag).env(&["PG_SKIP_INDEX_CREATION"]),
    ],
    open,
};

struct Table {
    address: Address,
    /// With its schema, and quoted.
    name: String,
    /// The statements that make it, if it is missing.
    creation: Vec<String>,
    creation_lock: String,
}

fn open(given: &Given<'_>) -> Result<Box<dyn Backend>> {
    let quote = |name: &str| format!("\"{}\"", name.replace('"', "\"\"").replace('\0', ""));
    let schema = given.text("schema_name").unwrap_or("terraform_remote_state");
    let table = given.text("table_name").unwrap_or("states");
    let index = quote(given.text("index_name").unwrap_or("states_by_name"));
    let name = format!("{}.{}", quote(schema), quote(table));
    let sequence = "public.global_states_id_seq";
    let columns = format!(
        "id bigint NOT NULL DEFAULT nextval('{sequence}') PRIMARY KEY, name text UNIQUE, data text"
    );
    let mut creation = Vec::new();
    for (skip, statement) in [
        ("skip_schema_creation", format!("CREATE SCHEMA IF NOT EXISTS {}", quote(schema))),
        ("skip_table_creation", format!("CREATE SEQUENCE IF NOT EXISTS {sequence} AS bigint")),
        ("skip_table_creation", format!("CREATE TABLE IF NOT EXISTS {name} ({columns})")),
        (
            "skip_index_creation",
            format!("CREATE UNIQUE INDEX IF NOT EXISTS {index} ON {name} (name)"),
        ),
    ] {
        creation.extend((!given.flag(skip)?).then_some(statement));
    }
    let fnv = |hash: u32, byte| hash.wrapping_mul(16_777_619) ^ u32::from(byte);
    let creation_lock =
        format!("-{}", format!("{schema}\0{table}").bytes().fold(2_166_136_261, fnv));
    Ok(Box::new(Arc::new(Table { address: Address::new(given)?, name, creation, creation_lock })))
}

impl Table {
    fn place(&self) -> String {
        let Address { host, port, database, .. } = &self.address;
        format!("postgres://{host}:{port}/{database}, {}", self.name.replace('"', ""))
    }

    fn blame(&self, verb: &str, failure: Failure) -> Diagnostic {
        let (Failure::Refused { message, .. } | Failure::Broken(message)) = failure;
        Diagnostic::error(format!("cannot {verb} {}: {message}", self.place()))
    }

    /// A table that has yet to be made has no rows.
    fn select(
        &self,
        connection: &mut Connection,
        sql: &str,
        values: &[&[u8]],
    ) -> Result<Vec<Vec<u8>>, Failure> {
        let will_be_made = self.creation.iter().any(|it| it.starts_with("CREATE TABLE"));
        match connection.query(sql, values) {
            Err(Failure::Refused { code, .. }) if code == UNDEFINED_TABLE && will_be_made => {
                Ok(Vec::new())
            }
            result => result,
        }
    }

    fn read(&self, connection: &mut Connection, workspace: &str) -> Result<Vec<u8>, Failure> {
        let sql = format!("SELECT data FROM {} WHERE name = $1", self.name);
        Ok(self.select(connection, &sql, &[workspace.as_bytes()])?.pop().unwrap_or_default())
    }

    fn create(&self, connection: &mut Connection) -> Result<(), Failure> {
        let sql = "SELECT to_regclass($1) IS NULL";
        if connection.query(sql, &[self.name.as_bytes()])? != [b"t"] {
            return Ok(());
        }
        let mut first_refusal = None;
        for statement in &self.creation {
            // A user who may not make schemas is refused even one that exists.
            first_refusal = first_refusal.or(connection.query(statement, &[]).err());
        }
        let is_missing = connection.query(sql, &[self.name.as_bytes()])? == [b"t"];
        first_refusal.filter(|_| is_missing).map_or(Ok(()), Err)
    }

    fn try_lock(&self, connection: &mut Connection, workspace: &str) -> Result<bool, Failure> {
        self.create(connection)?;
        connection.query(STAY_CONNECTED, &[])?;
        let (take, release) = ("SELECT pg_try_advisory_lock($1)", "SELECT pg_advisory_unlock($1)");
        let whole_table = [self.creation_lock.as_bytes()];
        if connection.query(take, &whole_table)? != [b"t"] {
            return Ok(false);
        }
        let sql = format!("SELECT pg_try_advisory_lock(id) FROM {} WHERE name = $1", self.name);
        let rows = connection.query(&sql, &[workspace.as_bytes()])?;
        if !rows.is_empty() {
            connection.query(release, &whole_table)?;
        }
        Ok(rows != [b"f"])
    }
}

impl Backend for Arc<Table> {
    fn workspaces(&self) -> Result<Vec<String>> {
        let sql = format!("SELECT name FROM {}", self.name);
        let rows =
            Connection::open(&self.address).and_then(|mut it| self.select(&mut it, &sql, &[]));
        let rows = rows.map_err(|failure| self.blame("read", failure))?;
        Ok(rows.into_iter().filter_map(|name| String::from_utf8(name).ok()).collect())
    }

    fn slot(&self, workspace: &str) -> Result<Box<dyn Slot>> {
        let (table, workspace) = (Arc::clone(self), workspace.to_owned());
        Ok(Box::new(Row {
            table,
            workspace,
            connection: None,
            is_locked: false,
            known: Vec::new(),
        }))
    }
}

struct Row {
    table: Arc<Table>,
    workspace: String,
    connection: Option<Connection>,
    is_locked: bool,
    /// Digests of what the row may hold unless another run has written it.
    known: Vec<String>,
}

impl Row {
    /// Does `work` again on a new connection if the old one has ended, and its lock with it.
    fn run<T>(
        &mut self,
        verb: &str,
        work: impl Fn(&Table, &mut Connection, &str) -> Result<T, Failure>,
    ) -> Result<T> {
        let (table, workspace) = (&*self.table, &*self.workspace);
        let blame = |failure| table.blame(verb, failure);
        match self.connection.as_mut().map(|connection| work(table, connection, workspace)) {
            None | Some(Err(Failure::Broken(_))) => self.connection = None,
            Some(result) => return result.map_err(blame),
        }
        let mut connection = Connection::open(&table.address).map_err(blame)?;
        let overtaken = |how| {
            blame(Failure::Broken(format!("the connection was lost, and another run has {how}")))
        };
        if self.is_locked && !table.try_lock(&mut connection, workspace).map_err(blame)? {
            return Err(overtaken("taken the lock"));
        }
        if self.is_locked && !self.known.is_empty() {
            let now = table.read(&mut connection, workspace).map_err(blame)?;
            if !self.known.contains(&md5(&now)) {
                return Err(overtaken("changed the state"));
            }
        }
        work(table, self.connection.insert(connection), workspace).map_err(blame)
    }
}

impl Slot for Row {
    fn place(&self) -> String {
        format!("{}, workspace {}", self.table.place(), self.workspace)
    }

    fn read(&mut self) -> Result<Vec<u8>> {
        self.run("read", Table::read).inspect(|bytes| self.known = vec![md5(bytes)])
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        // A write whose answer is lost may have arrived.
        self.known.extend((!self.known.is_empty()).then(|| md5(bytes)));
        let written = self.run("write", |table, connection, name| {
            table.create(connection)?;
            let sql = format!(
                "INSERT INTO {} (name, data) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET data = $2",
                table.name
            );
            connection.query(&sql, &[name.as_bytes(), bytes]).map(drop)
        });
        written.inspect(|()| self.known = vec![md5(bytes)])
    }

    fn delete(&mut self) -> Result<()> {
        self.run("delete from", |table, connection, name| {
            let sql = format!("DELETE FROM {} WHERE name = $1", table.name);
            connection.query(&sql, &[name.as_bytes()]).map(drop)
        })
    }

    fn lock(&mut self, _holder: &Holder) -> Result<Attempt> {
        self.is_locked = self.run("lock", Table::try_lock)?;
        Ok(if self.is_locked { Attempt::Locked } else { Attempt::Busy(None) })
    }

    /// Hanging up would do, but the next run might come before the server has noticed.
    fn unlock(&mut self) -> Result<()> {
        self.is_locked = false;
        if let Some(connection) = &mut self.connection {
            let _ = connection.query("SELECT pg_advisory_unlock_all()", &[]);
        }
        Ok(())
    }

    fn force_unlock(&mut self, _id: &str) -> Result<()> {
        Err(Diagnostic::error("a state in PostgreSQL cannot be unlocked by another process")
            .detail("Its lock ends with the connection that holds it.")
            .hint("`pg_locks` shows that connection, and `pg_terminate_backend` ends it"))
    }
}
