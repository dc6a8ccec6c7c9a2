//! Every byte arrives over loopback, in order.

use std::cell::Cell;
use std::io;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use hueless::net::{TcpListener, TcpStream};
use hueless::{combine, prelude::*};
use socket2::SockRef;

use crate::client::Client;
use crate::harness::{Harness, Outcome};

/// More than the sockets' buffers hold, so that writers wait too.
const LONGEST: usize = 1 << 20;

/// Its period is prime, so that no likely loss goes unseen.
pub static TEXT: LazyLock<Vec<u8>> =
    LazyLock::new(|| (0..LONGEST).map(|place| (place % 251) as u8).collect());

/// Pairs of clients take turns to say the start of the text.
pub fn conversations(harness: &Harness) {
    let listener = TcpListener::bind("127.0.0.1:0").wait().expect("loopback has a free port");
    let converse = |_| {
        let length = |_| harness.random.within(1..=harness.random.pick(&[1, 100, 100, 10_000, LONGEST]));
        let speeches: Arc<[usize]> = (0..harness.random.within(1..=20)).map(length).collect();
        let ends = connect(&listener).expect("loopback connects").map(|end| Cell::new(Some(end)));
        harness.spawn_clients(2, &speeches, |client, speeches| {
            let end = ends[client.number].take().expect("each client has its own");
            talk(client, end, speeches)
        })
    };
    harness.join((0..harness.random.within(1..=6)).map(converse));
}

fn connect(listener: &TcpListener) -> io::Result<[TcpStream; 2]> {
    let ((server, _), client) =
        combine::all((listener.accept(), TcpStream::connect(listener.local_addr()?))).wait()?;
    for end in [&server, &client] {
        end.set_nodelay(true)?;
        SockRef::from(end).set_send_buffer_size(LONGEST / 8)?;
        // A reset leaves no port in `TIME_WAIT`, of which a long run would use up the supply.
        SockRef::from(end).set_linger(Some(Duration::ZERO))?;
    }
    Ok([server, client])
}

async fn talk(client: Client, stream: TcpStream, speeches: Arc<[usize]>) -> Outcome {
    let speaks = |turn: usize| turn % 2 == client.number;
    for (turn, &length) in speeches.iter().enumerate() {
        let (mut heard, mut done) = (vec![0; length], 0);
        while done < length {
            client.maybe_fault().await?;
            if speaks(turn) {
                client.attempt(stream.as_async().write_all(&TEXT[..length], &mut done)).await.transpose()?;
            } else {
                client.attempt(stream.as_async().read_exact(&mut heard, &mut done)).await.transpose()?;
            }
        }
        assert!(speaks(turn) || heard == TEXT[..length], "bytes are lost or out of order");
    }
    // The last to speak stays for the other's reset, since its own would discard what is unsent.
    if speaks(speeches.len() - 1) {
        let last = client.finish(stream.as_async().read(&mut [0])).await;
        assert!(!matches!(last, Ok(1)), "bytes are repeated");
    }
    Ok(())
}
