//! A slow network on loopback.

use std::{
    io::{self, Read, Write},
    net::{Ipv4Addr, Shutdown, TcpListener, TcpStream},
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

/// Forwards connections from one port to another, until the process ends.
pub fn delay(from: u16, to: u16, round_trip: Duration) -> io::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, from))?;
    let connect = move |near: TcpStream| -> io::Result<()> {
        let far = TcpStream::connect((Ipv4Addr::LOCALHOST, to))?;
        carry(near.try_clone()?, far.try_clone()?, round_trip / 2)?;
        carry(far, near, round_trip / 2)
    };
    // A connection that cannot be forwarded is closed, as the real server would refuse it.
    thread::spawn(move || listener.incoming().flatten().for_each(|near| drop(connect(near))));
    Ok(())
}

/// One thread reads and another writes, so that the delay does not limit the bandwidth.
fn carry(mut from: TcpStream, mut to: TcpStream, delay: Duration) -> io::Result<()> {
    to.set_nodelay(true)?;
    let (sender, receiver) = mpsc::channel::<(Instant, Vec<u8>)>();
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(count @ 1..) = from.read(&mut buffer)
            && sender
                .send((Instant::now() + delay, buffer.get(..count).unwrap_or_default().into()))
                .is_ok()
        {}
    });
    thread::spawn(move || {
        for (due, bytes) in receiver {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&bytes)?;
        }
        to.shutdown(Shutdown::Write)
    });
    Ok(())
}
