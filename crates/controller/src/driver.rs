//! The loop that feeds the engine events and carries out its actions.

use std::{collections::HashMap, sync::Arc, time::Duration};

use coppice_api::GroupResource;
use coppice_core::{Action, Engine, Event, Next, Stream};
use jiff::Timestamp;
use tokio::{
    sync::{Mutex, mpsc, watch},
    task::{AbortHandle, JoinSet, yield_now},
    time::{Instant, sleep},
};
use tracing::warn;

use crate::{Cluster, discovery::discover, requests, watch::follow};

/// Watches are held up once this many events wait.
const BACKLOG: usize = 1024;
/// How many events are applied before the webhooks get a turn at the engine.
const BATCH: usize = 128;

/// What the engine has to say to the rest of the process.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Status {
    pub ready: bool,
    pub propagated_kinds: Option<Vec<GroupResource>>,
}

/// The engine, as the webhooks share it. Its lock is fair, so a fan-out cannot starve them.
pub(crate) struct Shared {
    pub engine: Mutex<Engine>,
    pub status: watch::Sender<Status>,
    /// Fires when the model may have changed.
    pub progress: watch::Sender<()>,
}

impl Shared {
    pub fn new(engine: Engine) -> Arc<Self> {
        Arc::new(Self {
            engine: Mutex::new(engine),
            status: watch::Sender::default(),
            progress: watch::Sender::default(),
        })
    }
}

/// Wall time that never steps back.
struct Clock(Timestamp, Instant);

impl Clock {
    fn now(&self) -> Timestamp {
        self.0.checked_add(self.1.elapsed()).unwrap_or(Timestamp::MAX)
    }

    fn until(&self, time: Option<Timestamp>) -> Duration {
        let left = |time: Timestamp| time.duration_since(self.now()).try_into().unwrap_or_default();
        time.map_or(Duration::MAX, left)
    }
}

struct Driver {
    cluster: Cluster,
    /// One channel for everything, because the engine reasons from the order of events.
    events: mpsc::Sender<Event>,
    tasks: JoinSet<()>,
    watches: HashMap<Stream, AbortHandle>,
}

/// Returns only if one of its tasks has died.
pub(crate) async fn drive(cluster: Cluster, shared: Arc<Shared>) -> anyhow::Result<()> {
    let clock = Clock(Timestamp::now(), Instant::now());
    let (events, mut inbox) = mpsc::channel(BACKLOG);
    let mut driver = Driver { cluster, events, tasks: JoinSet::new(), watches: HashMap::new() };
    let mut batch = Vec::new();
    loop {
        let mut engine = shared.engine.lock().await;
        if !batch.is_empty() {
            let now = clock.now();
            batch.drain(..).for_each(|event| engine.handle(event, now));
        }
        let next = engine.next(clock.now());
        shared.progress.send_replace(());
        if let Next::Idle(_) = next {
            let status =
                Status { ready: engine.is_ready(), propagated_kinds: engine.propagated_kinds() };
            shared.status.send_if_modified(|old| std::mem::replace(old, status) != *old);
        }
        drop(engine);

        match next {
            Next::Act(action) => driver.perform(action),
            Next::Busy => yield_now().await,
            Next::Idle(until) => {
                driver.reap()?;
                tokio::select! {
                    _ = inbox.recv_many(&mut batch, BATCH) => {}
                    () = sleep(clock.until(until)) => {}
                }
            }
        }
    }
}

impl Driver {
    fn perform(&mut self, action: Action) {
        let cluster = self.cluster.clone();
        match action {
            Action::Watch(watch) => {
                let stream = watch.stream;
                let task = self.tasks.spawn(follow(cluster, watch, self.events.clone()));
                self.watches.insert(stream, task);
            }
            Action::Unwatch(stream) => {
                self.watches.remove(&stream).iter().for_each(AbortHandle::abort)
            }
            Action::Discover => self.errand(async move {
                let found = discover(&cluster).await;
                let found = found.inspect_err(|error| warn!(%error, "discovery failed"));
                found.map_or(Event::DiscoveryFailed, Event::Discovered)
            }),
            Action::Send(ticket, request) => {
                self.errand(async move {
                    Event::Answered(ticket, requests::send(&cluster, request).await)
                });
            }
        }
    }

    fn errand(&mut self, work: impl Future<Output = Event> + Send + 'static) {
        let events = self.events.clone();
        self.tasks.spawn(async move {
            let _ = events.send(work.await).await;
        });
    }

    /// A task that has died would leave the engine waiting for ever, so it ends the process.
    fn reap(&mut self) -> anyhow::Result<()> {
        while let Some(ended) = self.tasks.try_join_next() {
            if let Err(error) = ended
                && error.is_panic()
            {
                return Err(error.into());
            }
        }
        Ok(())
    }
}
