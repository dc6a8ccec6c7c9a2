//! Notes in PostgreSQL, through the sync client and a pool.

use std::sync::Arc;

use hueless::channel::broadcast;
use hueless::{prelude::*, sync::Semaphore};
use postgres::{Client, NoTls};
use r2d2::Pool;
use r2d2_postgres::PostgresConnectionManager;

use crate::Result;

const CONNECTIONS: u32 = 8;

#[derive(Clone)]
pub struct Store {
    pool: Pool<PostgresConnectionManager<NoTls>>,
    /// Requests wait here, which takes no thread and ends at a cancel. A wait in the pool would do neither.
    turns: Arc<Semaphore>,
    /// The id of each new note.
    added: broadcast::Sender<i64>,
}

impl Store {
    pub fn open(url: &str) -> Result<Self> {
        let manager = PostgresConnectionManager::new(url.parse()?, NoTls);
        let pool = Pool::builder().max_size(CONNECTIONS).build(manager)?;
        let store = Self {
            pool,
            turns: Semaphore::new(CONNECTIONS as usize).into(),
            added: broadcast::channel(1024).0,
        };
        store.with_client(|db| {
            db.batch_execute(
                "CREATE TABLE IF NOT EXISTS notes (id bigserial PRIMARY KEY, text text NOT NULL)",
            )
        })?;
        Ok(store)
    }

    /// Returns their ids.
    pub fn add(&self, texts: &[String]) -> Result<Vec<i64>> {
        let insert = "INSERT INTO notes (text) SELECT unnest($1::text[]) RETURNING id";
        let ids =
            Vec::from_iter(self.with_client(|db| db.query(insert, &[&texts]))?.iter().map(|row| row.get(0)));
        // It fails only if nobody listens.
        ids.iter().for_each(|&id| _ = self.added.send(id));
        Ok(ids)
    }

    pub fn get(&self, id: i64) -> Result<Option<String>> {
        let row = self.with_client(|db| db.query_opt("SELECT text FROM notes WHERE id = $1", &[&id]))?;
        Ok(row.map(|row| row.get(0)))
    }

    pub fn subscribe(&self) -> broadcast::Receiver<i64> {
        self.added.subscribe()
    }

    /// The client blocks its thread, and `blocking` says so.
    fn with_client<T: Send>(
        &self,
        call: impl FnOnce(&mut Client) -> std::result::Result<T, postgres::Error> + Send,
    ) -> Result<T> {
        let _turn = self.turns.acquire().wait()?;
        hueless::blocking(|| Ok(call(&mut *self.pool.get()?)?))
    }
}
