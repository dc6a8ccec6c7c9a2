//! No byte is lost in a pipe that many share, or in a file whose calls are given up half-way.

use std::io::Seek;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{env, fs, io, process};

use hueless::fs::File;
use hueless::io::{PipeReader, PipeWriter, pipe};

use super::sockets::TEXT;
use crate::client::Client;
use crate::harness::{Harness, Outcome};

const TURNS: usize = 20;

/// Several wait at each end, so that one edge from the poller must do for them all.
pub fn shared_pipe(harness: &Harness) {
    async fn fill(client: Client, (end, written): (Arc<PipeWriter>, Arc<AtomicUsize>)) -> Outcome {
        for _ in 0..TURNS {
            client.maybe_fault().await?;
            let bytes = &TEXT[..client.random.pick(&[1, 100, 100_000])];
            written.fetch_add(client.retry(|| end.as_async().write(bytes)).await?, Relaxed);
        }
        Ok(())
    }

    async fn drain(client: Client, (end, read): (Arc<PipeReader>, Arc<AtomicUsize>)) -> Outcome {
        let mut room = vec![0; client.random.pick(&[5_000, 100_000])];
        loop {
            client.maybe_fault().await?;
            match client.attempt(end.as_async().read(&mut room)).await.transpose()? {
                Some(0) => return Ok(()),
                count => read.fetch_add(count.unwrap_or(0), Relaxed),
            };
        }
    }

    let (outlet, inlet) = pipe().expect("a pipe can be had");
    let (outlet, (written, read)) = (Arc::new(outlet), <(Arc<_>, Arc<_>)>::default());
    let writers =
        harness.spawn_clients(harness.random.within(1..=4), &(Arc::new(inlet), Arc::clone(&written)), fill);
    harness.join([harness.spawn_clients(
        harness.random.within(1..=4),
        &(outlet.clone(), Arc::clone(&read)),
        drain,
    )]);
    // If the readers have died, the writers still need somebody.
    let rest = io::copy(&mut &*outlet, &mut io::sink()).expect("a scenario is shielded") as usize;
    harness.join([writers]);
    assert_eq!(read.load(Relaxed) + rest, written.load(Relaxed), "bytes are lost or repeated");
}

pub fn files(harness: &Harness) {
    async fn store(client: Client, (): ()) -> Outcome {
        let (mut file, mut length) = (nameless_file()?, 0);
        for _ in 0..TURNS {
            client.maybe_fault().await?;
            let text = &TEXT[..length + client.random.within(1..=10_000)];
            while length < text.len() {
                client.attempt(file.as_async().write_all(text, &mut length)).await.transpose()?;
            }
        }
        let mut file = client.finish(file.into_std()).await?;
        file.rewind()?;
        let (mut file, mut found) = (File::from_std(file), Vec::new());
        while client.attempt(file.as_async().read_to_end(&mut found)).await.transpose()?.is_none() {}
        assert!(found == TEXT[..length], "bytes are lost or repeated");
        Ok(())
    }

    harness.join([harness.spawn_clients(harness.random.within(1..=4), &(), store)]);
}

fn nameless_file() -> io::Result<File> {
    static MADE: AtomicUsize = AtomicUsize::new(0);
    let path = env::temp_dir().join(format!("hueless-soak-{}-{}", process::id(), MADE.fetch_add(1, Relaxed)));
    let file = fs::File::create_new(&path)?;
    fs::remove_file(path)?;
    Ok(File::from_std(file))
}
