//! Medians, ratios and targets, as a table and as JSON.

use std::fmt;

use serde::Serialize;
use serde_json::{Value, json};

use crate::{anchors, cold, fan_out, insight, machine, tree::Shape};

const MEMORY: &str = "Peak resident memory";
/// For each namespace more, a cost may grow by this much: 12 times for ten times the size.
const GROWTH: f64 = 1.2;

#[derive(Default)]
pub struct Report(Vec<Sheet>);

/// The figures of one scene.
#[derive(Serialize)]
pub struct Sheet {
    scene: String,
    #[serde(skip)]
    shape: Option<Shape>,
    rows: Vec<Row>,
}

#[derive(Clone, Serialize)]
pub struct Row {
    measure: String,
    unit: Unit,
    #[serde(flatten)]
    figure: Figure,
    baseline: Option<(&'static str, Figure)>,
    ratio: Option<f64>,
    /// For the ratio if there is one, or else for the median.
    target: Option<f64>,
    met: Option<bool>,
}

#[derive(Clone, Serialize)]
struct Figure {
    median: f64,
    samples: Vec<f64>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    Seconds,
    Mebibytes,
    Count,
    Factor,
}

pub fn median(samples: &[f64]) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    let at = |index: usize| sorted.get(index).copied().unwrap_or(f64::NAN);
    at(sorted.len() / 2).midpoint(at(sorted.len().saturating_sub(1) / 2))
}

impl Figure {
    fn of(samples: &[f64]) -> Self {
        Self { median: median(samples), samples: samples.to_vec() }
    }
}

impl Row {
    pub fn new(measure: &str, unit: Unit, samples: &[f64]) -> Self {
        let (measure, figure) = (measure.to_owned(), Figure::of(samples));
        Self { measure, unit, figure, baseline: None, ratio: None, target: None, met: None }
    }

    /// Without samples of the baseline, the figure stands alone.
    pub fn against(self, what: &'static str, samples: &[f64], target: f64) -> Self {
        if samples.is_empty() { self } else { self.beside(what, samples).at_most(target) }
    }

    /// Gives the ratio to a baseline, without a target.
    pub fn beside(self, what: &'static str, samples: &[f64]) -> Self {
        let baseline = Figure::of(samples);
        let ratio = Some(self.figure.median / baseline.median);
        Self { ratio, baseline: Some((what, baseline)), ..self }
    }

    pub fn at_most(self, target: f64) -> Self {
        let met = Some(self.ratio.unwrap_or(self.figure.median) <= target);
        Self { target: Some(target), met, ..self }
    }
}

impl Unit {
    fn show(self, value: f64) -> String {
        match self {
            Self::Seconds if value < 0.01 => format!("{:.2} ms", value * 1e3),
            Self::Seconds if value < 1.0 => format!("{:.0} ms", value * 1e3),
            Self::Seconds => format!("{value:.2} s"),
            Self::Mebibytes => format!("{value:.1} MiB"),
            Self::Factor => format!("{value:.2} x"),
            Self::Count => format!("{value:.0}"),
        }
    }
}

impl Sheet {
    pub fn titled(scene: String) -> Self {
        Self { scene, shape: None, rows: Vec::new() }
    }

    pub fn of(shape: Shape) -> Self {
        Self { shape: Some(shape), ..Self::titled(shape.to_string()) }
    }

    pub fn add(&mut self, row: Row) {
        eprintln!("measured: {}", row.measure);
        self.rows.push(row);
    }

    /// Adds a time against the floor with Coppice's rules installed, and against the one without.
    pub fn add_against_floors(
        &mut self,
        measure: &str,
        samples: &[f64],
        [floor, bare]: [&[f64]; 2],
    ) {
        self.add(Row::new(measure, Unit::Seconds, samples).against("floor", floor, 1.2));
        if !bare.is_empty() {
            self.add(Row::new("  the same", Unit::Seconds, samples).against(
                "bare floor",
                bare,
                1.15,
            ));
        }
    }

    pub fn peak_memory(&mut self, mebibytes: f64) {
        let row = Row::new(MEMORY, Unit::Mebibytes, &[mebibytes]);
        self.add(match self.shape {
            Some(Shape::Tree(22)) => row.at_most(30.0),
            Some(Shape::Tree(70)) => row.at_most(100.0),
            _ => row,
        });
    }

    /// `None` unless `self` is the same shape as `small`, at about ten times the size.
    fn growth_over(&self, small: &Self) -> Option<Self> {
        let (from, to) = small.shape.zip(self.shape)?;
        let factor = (to.size() - 1) as f64 / (from.size() - 1) as f64;
        let is_same_sort = std::mem::discriminant(&from) == std::mem::discriminant(&to);
        let rows = self.rows.iter().filter_map(|row| {
            let target = match row.measure.as_str() {
                cold::TIME
                | cold::CPU
                | fan_out::GRANT
                | fan_out::REVOCATION
                | insight::PLAN_CPU
                | MEMORY => GROWTH * factor.min(10.0),
                anchors::IDLE => 1.0,
                _ => return None,
            };
            let before = small.rows.iter().find(|before| before.measure == row.measure)?;
            Some(row.clone().against("smaller", &before.figure.samples, target))
        });
        (is_same_sort && (9.0..11.0).contains(&factor)).then(|| Self {
            rows: rows.collect(),
            ..Self::titled(format!("growth from {from}, to {}", to.size()))
        })
    }
}

impl fmt::Display for Sheet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{:<58} {:>10} {:>25} {:>7} {:>10}",
            self.scene, "median", "against", "ratio", "target"
        )?;
        for Row { measure, unit, figure, baseline, ratio, target, met } in &self.rows {
            let baseline =
                baseline.as_ref().map(|(what, of)| format!("{what} {}", unit.show(of.median)));
            let target =
                target.map(|t| if ratio.is_some() { format!("{t:.2}") } else { unit.show(t) });
            let [baseline, ratio, target] =
                [baseline, ratio.map(|r| format!("{r:.2}")), target].map(Option::unwrap_or_default);
            let (median, missed) =
                (unit.show(figure.median), if *met == Some(false) { "missed" } else { "" });
            let line = format!(
                "  {measure:<56} {median:>10} {baseline:>25} {ratio:>7} {target:>10} {missed}"
            );
            writeln!(f, "{}", line.trim_end())?;
        }
        Ok(())
    }
}

impl Report {
    pub fn add(&mut self, sheet: Sheet) {
        self.0.push(sheet);
    }

    /// Returns the sheets that it has added.
    pub fn add_growth(&mut self) -> &[Sheet] {
        let pairs = self
            .0
            .iter()
            .flat_map(|large| self.0.iter().filter_map(|small| large.growth_over(small)));
        let (growth, measured): (Vec<Sheet>, usize) = (pairs.collect(), self.0.len());
        self.0.extend(growth);
        self.0.get(measured..).unwrap_or_default()
    }

    pub fn to_json(&self) -> Value {
        json!({"machine": machine::describe(), "scenes": self.0})
    }
}
