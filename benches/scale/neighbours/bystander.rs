//! The other team, which revokes access and writes a ConfigMap while its neighbour is loud.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    thread,
    time::Duration,
};

use anyhow::{Result, anyhow, ensure};
use serde_json::json;

use crate::{
    client::{Count, time},
    fan_out::grant,
    report::{Row, Sheet, Unit, median},
    stage::Stage,
    tree::*,
};

/// Long enough for the controller to stop giving way to the last revocation.
const PAUSE: Duration = Duration::from_millis(150);
const MAX_SAMPLES: usize = 15;

#[derive(Default)]
pub struct Samples {
    revocations: Vec<f64>,
    writes: Vec<f64>,
}

impl Samples {
    /// Makes the grants that will be revoked, starts `flood`, and samples until `copies` are there.
    pub fn take(
        &mut self,
        stage: &Stage,
        copies: impl FnOnce() -> Result<Option<Count>>,
        flood: impl FnOnce() -> Result<()> + Send,
    ) -> Result<()> {
        static USERS: AtomicUsize = AtomicUsize::new(0);
        let (reach, count) =
            (stage.shape.size() - 1, if stage.effort.timed { MAX_SAMPLES } else { 1 });
        let users = Vec::from_iter(
            (0..count).map(|_| format!("leaver-{}", USERS.fetch_add(1, Ordering::Relaxed))),
        );
        users.iter().try_for_each(|user| grant(stage, ROOT, user, reach).map(drop))?;
        stage.settle()?;
        let copies = copies()?;
        thread::scope(|scope| {
            let flooding = scope.spawn(flood);
            for (index, user) in users.iter().enumerate() {
                let named = format!("{}&fieldSelector=metadata.name={user}", BINDINGS.copies(""));
                let gone = stage.user.count(&named, "DELETED", reach)?;
                thread::sleep(PAUSE);
                if index > 0 && copies.as_ref().is_some_and(Count::is_reached) {
                    break;
                }
                self.writes.push(
                    time([], || stage.user.send(&CONFIG_MAPS.generate(&name(ROOT), json!({}))))?.0,
                );
                self.revocations
                    .push(time([gone], || stage.user.send(&BINDINGS.delete(&name(ROOT), user)))?.0);
            }
            flooding.join().map_err(|_| anyhow!("the flood has panicked"))?
        })?;
        copies.map(Count::wait).transpose()?;
        stage.settle()
    }

    pub fn record(&self, during: &str, idle: &Self, sheet: &mut Sheet) -> Result<()> {
        ensure!(!self.revocations.is_empty(), "{during} ended before anything was measured");
        let [revocation, write] =
            [(&self.revocations, &idle.revocations), (&self.writes, &idle.writes)];
        let row = |measure: &str, (loud, idle): (&Vec<f64>, &Vec<f64>)| {
            Row::new(measure, Unit::Seconds, loud).beside("idle", idle)
        };
        sheet.add(row(&format!("A revocation, during {during}"), revocation));
        sheet.add(row("  a bare write meanwhile", write));
        let [slowest, slowest_write] =
            [revocation, write].map(|(loud, _)| [loud.iter().copied().fold(0.0, f64::max)]);
        let row = Row::new("  the slowest revocation", Unit::Seconds, &slowest);
        sheet.add(row.beside("the slowest write", &slowest_write));
        let [revocation, write] =
            [revocation, write].map(|(loud, idle)| [median(loud) / median(idle)]);
        sheet.add(Row::new("  the revocation's slowdown", Unit::Factor, &revocation).against(
            "the write's",
            &write,
            2.0,
        ));
        Ok(())
    }
}

pub fn when_idle(stage: &Stage) -> Result<Samples> {
    let mut samples = Samples::default();
    (0..stage.effort.rounds).try_for_each(|_| samples.take(stage, || Ok(None), || Ok(())))?;
    Ok(samples)
}
