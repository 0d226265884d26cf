//! The loop that feeds the engine events and carries out its actions.

use std::{collections::HashMap, sync::Arc};

use coppice_api::GroupResource;
use coppice_client::Cluster;
use coppice_core::{Action, Engine, Event, Next, Role, Stream};
use tokio::{
    sync::{Mutex, mpsc, watch},
    task::{AbortHandle, JoinSet, yield_now},
    time::sleep,
};
use tracing::warn;

use crate::{clock::Clock, discovery::discover, informer::follow, metrics::Metrics, requests};

/// The capacity of the event queue. Watches block while it is full.
const BACKLOG: usize = 128;
/// How many events are applied before the engine's lock is released for the webhooks.
const BATCH: usize = 128;

/// The engine's state, as it is published to the rest of the process.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Status {
    pub ready: bool,
    pub is_writer: bool,
    pub propagated_kinds: Option<Vec<GroupResource>>,
}

/// State shared with the webhooks. The engine's lock is fair, so a fan-out cannot starve them.
pub(crate) struct Shared {
    pub engine: Mutex<Engine>,
    pub status: watch::Sender<Status>,
    /// Fires when the model may have changed.
    pub progress: watch::Sender<()>,
    pub rules_in_step: watch::Sender<bool>,
    pub stopping: watch::Sender<bool>,
    pub clock: Clock,
    pub metrics: Metrics,
    /// All events share one channel, because the engine depends on their order.
    events: mpsc::Sender<Event>,
}

impl Shared {
    /// Returns the shared state, and the receiver of its events for [`drive`].
    pub fn new(engine: Engine, metrics: Metrics) -> (Arc<Self>, mpsc::Receiver<Event>) {
        let (events, inbox) = mpsc::channel(BACKLOG);
        let shared = Self {
            engine: Mutex::new(engine),
            status: watch::Sender::default(),
            progress: watch::Sender::default(),
            rules_in_step: watch::Sender::default(),
            stopping: watch::Sender::default(),
            clock: Clock::start(),
            metrics,
            events,
        };
        (Arc::new(shared), inbox)
    }

    pub async fn tell(&self, event: Event) {
        // Sending fails only if the driver has ended, and then the process is about to exit.
        let _ = self.events.send(event).await;
    }

    /// Stops the engine's writes, and waits for those in flight.
    pub async fn step_down(&self) {
        let mut progress = self.progress.subscribe();
        self.tell(Event::Appointed(Role::Observer)).await;
        while !self.engine.lock().await.has_stepped_down() {
            let _ = progress.changed().await;
        }
    }
}

struct Driver {
    cluster: Cluster,
    shared: Arc<Shared>,
    tasks: JoinSet<()>,
    watches: HashMap<Stream, AbortHandle>,
}

/// Runs the engine. Returns only if one of its tasks has panicked.
pub(crate) async fn drive(
    cluster: Cluster,
    shared: Arc<Shared>,
    mut inbox: mpsc::Receiver<Event>,
) -> anyhow::Result<()> {
    let (clock, tasks, watches) = (&shared.clock, JoinSet::new(), HashMap::new());
    let mut driver = Driver { cluster, shared: Arc::clone(&shared), tasks, watches };
    let mut batch = Vec::new();
    loop {
        let mut engine = shared.engine.lock().await;
        if !batch.is_empty() {
            let now = clock.now();
            batch.drain(..).for_each(|event| engine.handle(event, now));
            engine
                .take_delays()
                .for_each(|d| shared.metrics.propagation_delay.observe(d.as_secs_f64()));
        }
        let next = engine.next(clock.now());
        shared.progress.send_replace(());
        if let Next::Idle(_) = next {
            let status = Status {
                ready: engine.is_ready(),
                is_writer: engine.is_writer(),
                propagated_kinds: engine.propagated_kinds(),
            };
            shared.status.send_if_modified(|old| std::mem::replace(old, status) != *old);
        }
        let takes_events = engine.takes_events();
        drop(engine);

        match next {
            Next::Act(action) => driver.perform(action),
            Next::Busy => {
                yield_now().await;
                let arrived = std::iter::from_fn(|| inbox.try_recv().ok());
                batch.extend(arrived.take(if takes_events { BATCH } else { 0 }));
            }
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
                let task = self.tasks.spawn(follow(cluster, watch, self.shared.events.clone()));
                self.watches.insert(stream, task);
            }
            Action::Unwatch(stream) => {
                self.watches.remove(&stream).iter().for_each(AbortHandle::abort)
            }
            Action::Discover => self.spawn_request(async move {
                let found = discover(&cluster).await;
                let found = found.inspect_err(|error| warn!(%error, "discovery failed"));
                found.map_or(Event::DiscoveryFailed, Event::Discovered)
            }),
            Action::Send(ticket, request) => {
                let shared = Arc::clone(&self.shared);
                self.spawn_request(async move {
                    let outcome = requests::send(&cluster, request).await;
                    shared.metrics.count_request(&outcome);
                    Event::Answered(ticket, outcome)
                });
            }
        }
    }

    fn spawn_request(&mut self, work: impl Future<Output = Event> + Send + 'static) {
        let shared = Arc::clone(&self.shared);
        self.tasks.spawn(async move { shared.tell(work.await).await });
    }

    /// Fails if a task has panicked, since the engine would otherwise wait for that task forever.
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
