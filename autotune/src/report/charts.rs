//! The page's charts, as SVG. Plotters escapes all the text in them.
//!
//! They are narrow, with labels on the bars, so that they stay readable on a phone.

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::case::{Case, Entrant, Role};
use super::findings::Findings;
use crate::units::time;

const WIDTH: u32 = 440;
const ROW_HEIGHT: u32 = 20;
/// The characters of a label that fit to the left of the times.
const LONGEST_LINE: usize = 50;
/// Plotters' sizes are about a quarter above CSS pixels.
const FONT: (&str, u32) = ("sans-serif", 15);
const INK: RGBColor = RGBColor(0x1c, 0x24, 0x30);
const GRID: RGBColor = RGBColor(0xe6, 0xe9, 0xee);
const BLUE_DOT: RGBColor = RGBColor(0x1f, 0x66, 0xc1);
const ORANGE_DOT: RGBColor = RGBColor(0xd9, 0x6b, 0x0b);

/// Light enough to write on. The page's legend uses them too.
pub fn colour(role: Role) -> RGBColor {
    match role {
        Role::Kept => RGBColor(0x74, 0xb2, 0xfa),
        Role::Candidate => RGBColor(0xcf, 0xe3, 0xfb),
        Role::Plain | Role::Portable => RGBColor(0xd3, 0xd6, 0xdb),
        Role::Rival => RGBColor(0xfb, 0xc3, 0x8b),
    }
}

fn svg(height: u32, draw: impl FnOnce(&DrawingArea<SVGBackend<'_>, Shift>) -> Result<()>) -> Result<String> {
    let mut text = String::new();
    draw(&SVGBackend::with_string(&mut text, (WIDTH, height)).into_drawing_area())?;
    // The style sheet says this once for the whole page.
    for default in [" opacity=\"1\"", " font-family=\"sans-serif\"", " stroke=\"none\""] {
        text = text.replace(default, "");
    }
    Ok(text)
}

/// A bar for each entrant that ran, the fastest on top.
pub fn race(case: &Case) -> Result<String> {
    let timed = case.entrants.iter().filter_map(|entrant| Some((entrant, *entrant.seconds.as_ref().ok()?)));
    let mut bars: Vec<_> = timed.collect();
    bars.sort_by(|a, b| b.1.total_cmp(&a.1));
    let labels: Vec<_> = bars.iter().map(|bar| label_lines(bar.0)).collect();
    let rows: usize = labels.iter().map(Vec::len).sum();
    // The times stand in a column to the right of the longest bar.
    let right = 1.17 * bars.iter().map(|bar| case.report.gflops(bar.1)).fold(1e-3, f64::max);
    svg(rows as u32 * ROW_HEIGHT + 42, |area| {
        let mut chart = ChartBuilder::on(area)
            .margin_left(6)
            .margin_right(10)
            .x_label_area_size(40)
            .build_cartesian_2d(0.0..right, 0.0..rows as f64)?;
        let mut mesh = chart.configure_mesh();
        mesh.disable_mesh().x_labels(6).x_label_formatter(&tick).x_desc("GFLOP/s").label_style(FONT).draw()?;
        let write = |text: String, place, side| {
            let style = FONT.into_font().color(&INK).pos(Pos::new(side, VPos::Center));
            chart.plotting_area().draw(&Text::new(text, place, style))
        };
        let mut bottom = 0.0;
        for ((entrant, seconds), lines) in bars.into_iter().zip(labels) {
            let top = bottom + lines.len() as f64;
            let corners = [(0.0, bottom + 0.08), (case.report.gflops(seconds), top - 0.08)];
            chart.plotting_area().draw(&Rectangle::new(corners, colour(entrant.role).filled()))?;
            for (index, line) in lines.into_iter().enumerate() {
                write(line, (0.01 * right, top - 0.5 - index as f64), HPos::Left)?;
            }
            write(time(seconds), (right, bottom.midpoint(top)), HPos::Right)?;
            bottom = top;
        }
        Ok(())
    })
}

/// SVG does not break lines by itself.
fn label_lines(entrant: &Entrant) -> Vec<String> {
    let mark = if entrant.role == Role::Kept { Some("(kept)") } else { None };
    let mut lines: Vec<String> = Vec::new();
    for word in entrant.label.split(' ').chain(mark) {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < LONGEST_LINE => *line += &format!(" {word}"),
            _ => lines.push(word.into()),
        }
    }
    lines
}

/// Every case's speed-ups, by the size of its operator.
pub fn speedups(findings: &Findings) -> Result<String> {
    let size = |case: &Case| (case.report.entries.max(1) as f64).log10();
    let series = [(Case::speedup as fn(&Case) -> _, BLUE_DOT), (Case::rival_ratio, ORANGE_DOT)];
    let mut dots = Vec::new();
    for (ratio, colour) in series {
        for (_, case) in findings.cases() {
            if let Some(ratio) = ratio(case) {
                dots.push((size(case), ratio, colour));
            }
        }
    }
    let sizes = findings.cases().map(|(_, case)| size(case));
    let least = sizes.clone().fold(f64::INFINITY, f64::min).floor();
    let most = sizes.fold(0.0, f64::max).floor() + 1.0;
    let entries = |power: &f64| if power.fract() == 0.0 { format!("{:.0}", 10f64.powf(*power)) } else { String::new() };
    let across = Axis { title: "Entries of A", least, most, labels: (most - least) as usize + 1, label: &entries };
    scatter(dots, across, "Times as fast", 1.0)
}

/// Every case's share of the two ceilings.
pub fn ceilings(findings: &Findings) -> Result<String> {
    let dot = |case: &Case| Some((100.0 * case.bandwidth_share(), 100.0 * case.peak_share()?, BLUE_DOT));
    let dots: Vec<_> = findings.cases().filter_map(|(_, case)| dot(case)).collect();
    let most = 1.05 * dots.iter().map(|dot| dot.0).fold(100.0, f64::max);
    let across = Axis { title: "% of bandwidth", least: 0.0, most, labels: 7, label: &tick };
    scatter(dots, across, "% of FMA peak", 100.0)
}

struct Axis<'a> {
    title: &'a str,
    least: f64,
    most: f64,
    labels: usize,
    label: &'a dyn Fn(&f64) -> String,
}

/// Dots above an axis, with a line across them at the height `mark`.
fn scatter(dots: Vec<(f64, f64, RGBColor)>, across: Axis<'_>, title: &str, mark: f64) -> Result<String> {
    let top = 1.08 * dots.iter().map(|dot| dot.1).fold(mark, f64::max);
    svg(250, |area| {
        let mut chart = ChartBuilder::on(area)
            .margin_top(6)
            .margin_right(26)
            .x_label_area_size(40)
            .y_label_area_size(48)
            .build_cartesian_2d(across.least..across.most, 0.0..top)?;
        let mut mesh = chart.configure_mesh();
        mesh.max_light_lines(0).bold_line_style(GRID).label_style(FONT);
        mesh.x_labels(across.labels).x_label_formatter(across.label).x_desc(across.title);
        mesh.y_labels(7).y_label_formatter(&tick).y_desc(title).draw()?;
        chart.plotting_area().draw(&PathElement::new([(across.least, mark), (across.most, mark)], INK.mix(0.6)))?;
        chart.draw_series(dots.iter().map(|&(x, y, colour)| Circle::new((x, y), 3, colour.mix(0.6).filled())))?;
        Ok(())
    })
}

/// With no trailing zeros.
fn tick(value: &f64) -> String {
    ((value * 1e6).round() / 1e6).to_string()
}
