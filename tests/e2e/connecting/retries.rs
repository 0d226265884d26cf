//! `Retry-After`. A pause is checked only for being long enough, which a slow machine cannot upset.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use super::*;
use crate::harness::proxy::{Call, Fate, Proxy};

#[derive(Clone, Default)]
struct Arrivals(Arc<Mutex<Vec<Instant>>>);

impl Arrivals {
    /// Returns how many there have been, with this one.
    fn note(&self) -> usize {
        self.0.lock().unwrap().push(Instant::now());
        self.count()
    }

    fn count(&self) -> usize {
        self.0.lock().unwrap().len()
    }

    #[track_caller]
    fn assert_paused(&self, seconds: u64) {
        eventually(|| self.count() > 1, true);
        let times = self.0.lock().unwrap();
        assert!(times[1] - times[0] >= Duration::from_secs(seconds), "{times:?}");
    }
}

/// What the client says, when the server refuses the first `refusals` requests after contact.
fn against_busy_server(
    client: Client,
    refusals: usize,
    seconds: u64,
    flags: &[&str],
) -> (String, Arrivals) {
    let (arrivals, home) = (Arrivals::default(), Home::new());
    let noted = arrivals.clone();
    let server =
        Server::new(move |call, _| match call.target() != "/api" && noted.note() <= refusals {
            true => Answer::busy(seconds),
            false => Answer::whoami(call, None),
        });
    home.write("config", kubeconfig(server.cluster(json!({})), json!({"token": "me"})));
    (identity(output(home.command(client).args(flags))), arrivals)
}

#[test]
fn a_command_waits_and_tries_again_ten_times() {
    for client in CLIENTS {
        let (said, arrivals) = against_busy_server(client, 1, 1, &[]);
        assert_eq!(said, "me", "{client:?}");
        arrivals.assert_paused(1);

        let (said, arrivals) = against_busy_server(client, usize::MAX, 0, &[]);
        assert_contains(&said, "too busy");
        assert_eq!(arrivals.count(), 11, "{client:?}");
    }
    let (said, arrivals) = against_busy_server(Client::Ours, 1, 3600, &["--request-timeout=20s"]);
    assert_contains(&said, "too busy");
    assert_eq!(arrivals.count(), 1);
}

#[test]
fn the_controller_holds_back_writes_and_watches_but_not_the_lease_or_admission() {
    let (mut k, home) = (exclusive(), Home::new());
    let (proxy, token) = (Proxy::to(k.plane.admin()), k.token("coppice-system", "coppice"));
    home.write("config", kubeconfig(json!({"server": proxy.url}), json!({"token": token})));
    let _ = k.try_delete(LEASE, OWN_LEASE);
    let file = format!("--kubeconfig={}", home.path("config").display());
    k.start_as_admin(&[&file, "--enable-leader-election"]);
    k.chain(&["busy", "busy-child"]);
    k.namespace("busy-other");

    let [writes, watches, renewals] = [(); 3].map(|()| Arrivals::default());
    let (write, watch, renewal) = (writes.clone(), watches.clone(), renewals.clone());
    proxy.meddle(move |call: &Call| match call.verb() {
        "write" if call.mentions("busy-child/configmaps") && write.note() == 1 => Fate::Deferred(2),
        "watch" if call.mentions("/rolebindings") && watch.note() == 1 => Fate::Deferred(2),
        // Three pauses would outlast the leader's term, even if each were cut off at its deadline.
        _ if call.mentions("/leases/") && renewal.note() <= 3 => Fate::Deferred(3600),
        _ if call.mentions("subjectaccessreviews") => Fate::Deferred(3600),
        _ => Fate::Served,
    });
    let unchecked = k.dry_run().try_set_parent("busy-other", "busy");
    assert_refused(unchecked, 500, "could not be checked: injected");
    k.config_map("busy/settings", "1", json!({}));
    proxy.cut_watches();

    writes.assert_paused(2);
    watches.assert_paused(2);
    eventually(|| k.exists(CONFIG_MAP, "busy-child/settings"), true);
    eventually(
        || k.controller.as_mut().unwrap().check().map(|()| renewals.count() > 4).unwrap(),
        true,
    );
    k.stop();
    k.delete(LEASE, OWN_LEASE);
}
