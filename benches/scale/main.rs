//! The benchmark: the real binaries on a real control plane, measured from outside.
//!
//! `cargo bench` runs it. `cargo test` runs it at a tiny size, where it checks counts and no times.

mod anchors;
mod cascade;
mod client;
mod cold;
mod fan_out;
mod files;
mod insight;
mod machine;
mod moves;
mod neighbours;
mod network;
mod overhead;
mod proxy;
mod quotas;
mod report;
mod rest;
mod stage;
mod tenants;
mod tree;
mod turns;

use std::{fs, path::PathBuf, str::FromStr, thread};

use anyhow::{Context, Result, bail};
use clap::Parser;

use report::{Report, Sheet};
use stage::Stage;
use tree::Shape;

const ALL: &str = "full:22 full:70 tree:31 tree:100 flat:500 flat:5000 chain:10 chain:100 \
                   unrelated:20000 churn:40 failover:22 tenants:1000 move:10000 graph:100000 \
                   noise:40 hoard:341 refusals:200 quota:300 cascade:5 overhead:2 files:31 \
                   proxy:100";
/// The scenes of `cargo test`. Nothing is timed there, so these lists run side by side.
const TINY: [&str; 3] =
    ["full:2 flat:100", "chain:3 unrelated:5 churn:4 refusals:2", "tenants:20 move:50 graph:500"];

#[derive(Parser)]
struct Args {
    /// What to measure, as KIND:SIZE [default: everything]
    scenes: Vec<Scene>,

    /// How often to repeat each measure; a short fan-out gets three times as many
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,

    /// How often to repeat a cold start, which takes two control planes [default: 1 above 1,000 namespaces]
    #[arg(long, value_parser = clap::value_parser!(u8).range(1..))]
    cold_rounds: Option<u8>,

    /// Write the JSON here, and print only the table
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,

    /// `cargo bench` passes this, and `cargo test` does not.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy)]
enum Scene {
    /// Every measure, on a tree of this width.
    Full(usize),
    /// Only what shows how costs grow.
    Growth(Shape),
    /// This many large Secrets outside any tree.
    Unrelated(usize),
    /// This many cycles of making and removing things.
    Churn(usize),
    Failover(usize),
    /// This many tenants, with five TenantOwners each.
    Tenants(usize),
    /// This many objects, to another control plane.
    Move(usize),
    /// The plan for this many objects, against that for a tenth.
    Graph(usize),
    /// A loud team with this many children, beside another.
    Noise(usize),
    /// This many large objects in one team.
    Hoard(usize),
    /// This many large copies that a quota refuses.
    Refusals(usize),
    /// This many Pods under one hierarchical quota.
    Quota(usize),
    /// The deletion of this many levels.
    Cascade(usize),
    /// Ordinary writes with this many KiB of data.
    Overhead(usize),
    /// This many MiB of manifests.
    Files(usize),
    /// An owner with this many namespaces.
    Proxy(usize),
}

impl FromStr for Scene {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (kind, size) = text.split_once(':').context("expected KIND:SIZE")?;
        let size = size.parse().ok().filter(|size| (2..=100_000).contains(size));
        let size: usize = size.context("the size must be from 2 to 100000")?;
        Ok(match kind {
            "full" => Self::Full(size),
            "tree" => Self::Growth(Shape::Tree(size)),
            "flat" => Self::Growth(Shape::Flat(size)),
            "chain" => Self::Growth(Shape::Chain(size)),
            "unrelated" => Self::Unrelated(size),
            "churn" => Self::Churn(size),
            "failover" => Self::Failover(size),
            "tenants" => Self::Tenants(size),
            "move" => Self::Move(size),
            "graph" => Self::Graph(size),
            "noise" => Self::Noise(size),
            "hoard" => Self::Hoard(size),
            "refusals" => Self::Refusals(size),
            "quota" => Self::Quota(size),
            "cascade" => Self::Cascade(size),
            "overhead" => Self::Overhead(size),
            "files" => Self::Files(size),
            "proxy" => Self::Proxy(size),
            _ => bail!("there is no such kind; the scenes are {ALL}"),
        })
    }
}

/// How thorough to be.
#[derive(Clone, Copy)]
struct Effort {
    rounds: u8,
    cold_rounds: Option<u8>,
    /// Whether times matter, so that each measure should wait for a quiet machine.
    timed: bool,
}

fn main() -> Result<()> {
    if std::env::args().any(|arg| arg == "--bench") {
        let Args { scenes, rounds, cold_rounds, json, .. } = Args::parse();
        let scenes = if scenes.is_empty() { parse(ALL)? } else { scenes };
        return run(scenes, Effort { rounds, cold_rounds, timed: true }, json);
    }
    // The arguments of `cargo test` pick among the other tests.
    if std::env::args().len() > 1 {
        return Ok(());
    }
    let effort = Effort { rounds: 1, cold_rounds: None, timed: false };
    thread::scope(|scope| {
        let runs = TINY.map(|scenes| scope.spawn(move || run(parse(scenes)?, effort, None)));
        runs.into_iter().try_for_each(|run| run.join().ok().context("a scene has panicked")?)
    })
}

fn run(scenes: Vec<Scene>, effort: Effort, json: Option<PathBuf>) -> Result<()> {
    let mut report = Report::default();
    for scene in scenes {
        let sheet = measure(scene, effort)?;
        println!("{sheet}");
        report.add(sheet);
    }
    report.add_growth().iter().for_each(|sheet| println!("{sheet}"));
    let text = format!("{}\n", report.to_json());
    match json {
        Some(file) => fs::write(file, text)?,
        None => print!("{text}"),
    }
    Ok(())
}

fn parse(scenes: &str) -> Result<Vec<Scene>> {
    scenes.split_whitespace().map(str::parse).collect()
}

fn measure(scene: Scene, effort: Effort) -> Result<Sheet> {
    let small = Shape::Tree(if effort.timed { 22 } else { 2 });
    let (mut sheet, mut stage);
    match scene {
        Scene::Full(width) => {
            sheet = Sheet::of(Shape::Tree(width));
            let bare;
            [stage, bare] = cold::against_floors(Shape::Tree(width), effort, &mut sheet)?;
            fan_out::measure(&mut stage, Some(&bare), &mut sheet)?;
            drop(bare);
            fan_out::after_restart(&mut stage, &mut sheet)?;
            rest::plugin(&stage, &mut sheet)?;
            insight::measure(&stage, &mut sheet)?;
            anchors::measure(&mut stage, &mut sheet)?;
            rest::idle(&stage, &mut sheet)?;
            sheet.peak_memory(stage.peak_memory()?);
        }
        Scene::Growth(shape) => {
            sheet = Sheet::of(shape);
            stage = Stage::new(shape, effort)?;
            cold::alone(&mut stage, &mut sheet)?;
            fan_out::measure(&mut stage, None, &mut sheet)?;
            if let Shape::Flat(_) = shape {
                insight::plan(&stage, &mut sheet)?;
            }
            sheet.peak_memory(stage.peak_memory()?);
        }
        Scene::Unrelated(count) => {
            sheet = Sheet::titled(format!("{count} unrelated Secrets of 10 KiB"));
            rest::unrelated(&mut Stage::running(small, effort)?, count, &mut sheet)?;
        }
        Scene::Churn(cycles) => {
            sheet = Sheet::titled(format!("{cycles} cycles of churn"));
            rest::churn(&Stage::running(small, effort)?, cycles, &mut sheet)?;
        }
        Scene::Failover(width) => {
            sheet = Sheet::titled(format!("Failover: {}", Shape::Tree(width)));
            rest::failover(&mut Stage::running(Shape::Tree(width), effort)?, &mut sheet)?;
        }
        Scene::Tenants(count) => sheet = tenants::measure(count, effort)?,
        Scene::Move(count) => sheet = moves::copy(count, effort)?,
        Scene::Graph(count) => sheet = moves::plan(count, effort)?,
        Scene::Noise(children) => sheet = neighbours::noise(children, effort)?,
        Scene::Hoard(count) => sheet = neighbours::hoard(count, effort)?,
        Scene::Refusals(count) => sheet = neighbours::refusals(count, effort)?,
        Scene::Quota(pods) => sheet = quotas::measure(pods, effort)?,
        Scene::Cascade(levels) => sheet = cascade::measure(levels, effort)?,
        Scene::Overhead(kibibytes) => sheet = overhead::measure(kibibytes, effort)?,
        Scene::Files(mebibytes) => sheet = files::measure(mebibytes)?,
        Scene::Proxy(count) => sheet = proxy::measure(count, effort)?,
    }
    Ok(sheet)
}
