//! An unreliable network between the controller and the API server.
//!
//! It speaks plain HTTP/1.1 on loopback, and passes on the caller's own token.

use std::{
    collections::BTreeMap,
    io::{self, BufRead, BufReader, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{Arc, Condvar, Mutex, MutexGuard},
    thread,
};

use coppice_sandbox::Credentials;
use serde_json::json;
use ureq::{Agent, http::Request};

/// What becomes of a request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Served,
    /// It gets this status, and never reaches the server.
    Refused(u16),
    /// It gets a 429 that says to come back after this many seconds.
    Deferred(u64),
    /// The server carries it out, and it gets this status all the same.
    Misreported(u16),
    /// The server carries it out, and the connection closes without an answer.
    Unanswered,
    /// The connection closes, and it never reaches the server.
    Lost,
}

pub struct Call {
    method: String,
    target: String,
    headers: BTreeMap<String, String>,
    body: Vec<u8>,
}

impl Call {
    /// `watch`, `list` for all objects of a kind, `read` for fewer, `write`, or `other` for
    /// the controller's own housekeeping.
    pub fn verb(&self) -> &'static str {
        let has = |part: &str| self.target.contains(part);
        match &*self.method {
            _ if has("coppice") || has("reviews") => "other",
            "GET" if has("watch=true") => "watch",
            "GET" if has("limit=") && !has("Selector=") && !has("/namespaces/") => "list",
            "GET" => "read",
            _ => "write",
        }
    }

    /// Whether it could change what the server stores.
    pub fn is_write(&self) -> bool {
        self.method != "GET" && !self.target.contains("reviews") && !self.target.contains("dryRun")
    }

    pub fn mentions(&self, fragment: &str) -> bool {
        self.target.contains(fragment) || String::from_utf8_lossy(&self.body).contains(fragment)
    }

    pub fn target(&self) -> &str {
        &self.target
    }

    /// Empty if there is none.
    pub fn header(&self, lower_case_name: &str) -> &str {
        self.headers.get(lower_case_name).map_or("", String::as_str)
    }

    /// The last part of the path, which for a list or a watch is the plural.
    fn subject(&self) -> &str {
        self.target.split('?').next().unwrap().rsplit('/').next().unwrap()
    }

    pub fn read(from: &mut impl BufRead) -> Option<Self> {
        let mut lines = from.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let first = lines.next()?;
        let mut words = first.split(' ').map(str::to_owned);
        let header = |line: String| {
            line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()))
        };
        let headers: BTreeMap<_, _> = lines.filter_map(header).collect();
        assert!(!headers.contains_key("transfer-encoding"), "{first} has no length");
        let mut body = vec![0; headers.get("content-length").map_or(0, |n| n.parse().unwrap())];
        from.read_exact(&mut body).ok()?;
        Some(Self { method: words.next()?, target: words.next()?, headers, body })
    }
}

type Judge = Box<dyn FnMut(&Call) -> Fate + Send>;

#[derive(Default)]
struct State {
    judge: Option<Judge>,
    holds_watches: bool,
    closed: bool,
    /// Connections are numbered as they come. Those below this number carry nothing.
    silent_below: usize,
    accepted: usize,
    watches: BTreeMap<usize, TcpStream>,
    journal: Vec<String>,
}

struct Shared {
    state: Mutex<State>,
    released: Condvar,
    agent: Agent,
    server: String,
}

pub struct Proxy {
    pub url: String,
    shared: Arc<Shared>,
}

impl Proxy {
    pub fn to(server: &Credentials) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let shared = Arc::new(Shared {
            state: Mutex::default(),
            released: Condvar::new(),
            agent: server.agent().unwrap(),
            server: server.url.clone(),
        });
        let proxy = Self { url, shared: Arc::clone(&shared) };
        thread::spawn(move || {
            for socket in listener.incoming().flatten().take_while(|_| !shared.state().closed) {
                let number = shared.state().accepted;
                shared.state().accepted += 1;
                let connection = Connection { shared: Arc::clone(&shared), number, socket };
                thread::spawn(move || connection.serve());
            }
        });
        proxy
    }

    /// From now on, `judge` decides the fate of each request.
    pub fn meddle(&self, judge: impl FnMut(&Call) -> Fate + Send + 'static) {
        self.shared.state().judge = Some(Box::new(judge));
    }

    pub fn cut_watches(&self) {
        for socket in self.shared.state().watches.values() {
            let _ = socket.shutdown(Shutdown::Both);
        }
    }

    /// Cuts the watches, and keeps new ones waiting.
    pub fn hold_watches(&self) {
        self.shared.state().holds_watches = true;
        self.cut_watches();
    }

    /// Every connection that is open now stays open, and never carries another byte.
    pub fn silence(&self) {
        let mut state = self.shared.state();
        state.silent_below = state.accepted;
    }

    /// Serves all further requests, and the watches that wait.
    pub fn mend(&self) {
        let mut state = self.shared.state();
        (state.judge, state.holds_watches) = (None, false);
        self.shared.released.notify_all();
    }

    /// How often it has seen one of these: `list secrets`, `expired secrets` for a watch that got
    /// a 410, `silenced secrets` for one that lost an event, or a fate like `Refused(429) write`.
    pub fn count(&self, entry: &str) -> usize {
        self.shared.state().journal.iter().filter(|noted| *noted == entry).count()
    }

    /// Whether every connection has ended, and so no request is still on its way.
    pub fn is_idle(&self) -> bool {
        // Ours, and the listener's.
        Arc::strong_count(&self.shared) == 2
    }

    pub fn reset_counts(&self) {
        self.shared.state().journal.clear();
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.mend();
        self.shared.state().closed = true;
        // Wakes the listener.
        let _ = TcpStream::connect(self.url.trim_start_matches("http://"));
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn note(&self, entry: String) {
        self.state().journal.push(entry);
    }

    fn forward(&self, call: &Call) -> io::Result<ureq::http::Response<ureq::Body>> {
        let mut request =
            Request::builder().method(&*call.method).uri(self.server.clone() + &call.target);
        for name in ["accept", "authorization", "content-type"] {
            if let Some(value) = call.headers.get(name) {
                request = request.header(name, value);
            }
        }
        let response = match call.body.as_slice() {
            [] => self.agent.run(request.body(()).unwrap()),
            body => self.agent.run(request.body(body).unwrap()),
        };
        response.map_err(ureq::Error::into_io)
    }
}

struct Connection {
    shared: Arc<Shared>,
    number: usize,
    socket: TcpStream,
}

impl Connection {
    fn serve(self) -> io::Result<()> {
        self.socket.set_nodelay(true)?;
        let mut requests = BufReader::new(&self.socket);
        while let Some(call) = Call::read(&mut requests) {
            if self.is_silent() {
                continue;
            }
            let fate = self.shared.state().judge.as_mut().map_or(Fate::Served, |f| f(&call));
            if matches!(fate, Fate::Misreported(_) | Fate::Unanswered) {
                self.shared.forward(&call)?;
            }
            self.shared.note(format!("{fate:?} {}", call.verb()));
            match fate {
                Fate::Served if call.verb() == "watch" => self.relay_watch(&call)?,
                Fate::Served => self.relay(&call)?,
                Fate::Refused(code) | Fate::Misreported(code) => self.refuse(code, "")?,
                Fate::Deferred(seconds) => {
                    self.refuse(429, &format!("Retry-After: {seconds}\r\n"))?
                }
                Fate::Unanswered | Fate::Lost => break,
            }
        }
        Ok(())
    }

    fn refuse(&self, code: u16, further_headers: &str) -> io::Result<()> {
        let status = json!({"kind": "Status", "code": code, "message": "injected"});
        self.send_head(code, further_headers)?;
        self.send_chunk(status.to_string().as_bytes())?;
        self.send_chunk(&[])
    }

    fn relay_watch(&self, call: &Call) -> io::Result<()> {
        let socket = self.socket.try_clone()?;
        let turn = self.shared.released.wait_while(self.shared.state(), |s| s.holds_watches);
        turn.unwrap().watches.insert(self.number, socket);
        let relayed = self.relay(call);
        self.shared.state().watches.remove(&self.number);
        relayed
    }

    fn relay(&self, call: &Call) -> io::Result<()> {
        let response = self.shared.forward(call)?;
        self.send_head(response.status().as_u16(), "")?;
        if call.verb() == "list" {
            self.shared.note(format!("list {}", call.subject()));
        }
        let (mut body, mut buffer) = (response.into_body().into_reader(), vec![0; 1 << 16]);
        loop {
            let length = body.read(&mut buffer)?;
            let chunk = &buffer[..length];
            if chunk.is_empty() {
                return self.send_chunk(chunk);
            } else if call.verb() == "watch" && self.is_silent() {
                self.shared.note(format!("silenced {}", call.subject()));
            } else if String::from_utf8_lossy(chunk).contains(r#""code":410"#) {
                self.shared.note(format!("expired {}", call.subject()));
            }
            self.send_chunk(chunk)?;
        }
    }

    fn is_silent(&self) -> bool {
        self.number < self.shared.state().silent_below
    }

    fn send_head(&self, code: u16, further_headers: &str) -> io::Result<()> {
        let headers = "Content-Type: application/json\r\nTransfer-Encoding: chunked";
        self.send(format!("HTTP/1.1 {code} \r\n{further_headers}{headers}\r\n\r\n").as_bytes())
    }

    /// An empty one ends the body.
    fn send_chunk(&self, chunk: &[u8]) -> io::Result<()> {
        self.send(&[format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat())
    }

    fn send(&self, bytes: &[u8]) -> io::Result<()> {
        if self.is_silent() { Ok(()) } else { (&self.socket).write_all(bytes) }
    }
}
