//! Prints the measurements as Markdown.

use anyhow::Result;

use super::measure::{Cell, JitStats, Row, Sample, geomean, worst};
use super::{Contender, Results, Role};
use crate::programs;

const RATIOS: [(Role, Role); 6] = [
    (Role::Perilune, Role::Lua),
    (Role::Perilune, Role::LuaJit),
    (Role::Perilune, Role::Interpreter),
    (Role::Perilune, Role::C),
    (Role::Interpreter, Role::Lua),
    (Role::LuaJit, Role::Lua),
];

const ABSENT: &str = "n/a";

pub fn heading(contenders: &[Contender], runs: usize) -> Result<()> {
    let version =
        |contender: &Contender| contender.runtime().map_or_else(programs::c_compiler_version, programs::version);
    let distinct = contenders.iter().filter(|contender| contender.role() != Role::Interpreter);
    let versions: Vec<String> = distinct.map(version).collect::<Result<_>>()?;
    println!("CPU seconds (user and system), least of {runs} interleaved runs; MB is that run's peak resident memory.");
    println!("Programs: {}.", versions.join(", "));
    Ok(())
}

pub fn group(results: &Results) {
    let (group, rows, roles) = (results.group, &results.rows, results.roles());
    let ratio = |ratio: Option<f64>| ratio.map_or(ABSENT.to_owned(), |ratio| format!("{ratio:.2}"));
    let mut table = Table::default();
    let mut add = |title: String, cell: &dyn Fn(&Row) -> String, summary: [String; 2]| {
        table.add(title, rows.iter().map(cell).chain(summary));
    };
    add("benchmark".to_owned(), &|row| row.name.clone(), ["**geomean**", "**worst**"].map(String::from));
    for &role in &roles {
        add(role.title().to_owned(), &|row| show(row, role, |s| format!("{:.3}", s.seconds)), Default::default());
    }
    for (role, base) in RATIOS.into_iter().filter(|(role, base)| roles.contains(role) && roles.contains(base)) {
        let summary = [geomean, worst].map(|figure| format!("**{}**", ratio(figure(rows, role, base))));
        add(format!("{} / {}", role.title(), base.title()), &|row| ratio(row.ratio(role, base)), summary);
    }
    for &role in roles.iter().filter(|role| **role != Role::Interpreter) {
        add(format!("MB {}", role.title()), &|row| show(row, role, megabytes), Default::default());
    }
    let mut add_stat = |title: &str, figure: fn(&JitStats) -> String| {
        let figure = |sample: &Sample| sample.jit.as_ref().map_or(ABSENT.to_owned(), figure);
        add(title.to_owned(), &|row| show(row, Role::Perilune, figure), Default::default());
    };
    add_stat("compiled", |stats| stats.compiled.to_string());
    add_stat("compile ms", |stats| format!("{:.1}", stats.compile_us as f64 / 1e3));
    add_stat("deopts", |stats| stats.deopts.to_string());
    table.print(group.title);
    if group.repeats > 1 {
        println!("\nThese are short, so they had {} times as many runs.", group.repeats);
    }
}

pub fn latencies(start_up: Option<&Row>, stall: Option<&Row>) {
    let lines = [
        start_up.map(|row| ("CPU time of `-e \"\"`, ms", row, milliseconds as fn(&Sample) -> String)),
        stall.map(|row| ("longest stall of `gc_live_heap.lua 4`, ms", row, milliseconds as fn(&Sample) -> String)),
        stall.map(|row| ("peak memory of that run, MB", row, megabytes as fn(&Sample) -> String)),
    ];
    let lines: Vec<_> = lines.into_iter().flatten().collect();
    if lines.is_empty() {
        return;
    }
    let mut table = Table::default();
    table.add("figure".to_owned(), lines.iter().map(|(label, ..)| label.to_string()));
    for role in Role::ALL.into_iter().filter(|role| lines.iter().any(|(_, row, _)| row.has(*role))) {
        table.add(role.title().to_owned(), lines.iter().map(|(_, row, figure)| show(row, role, figure)));
    }
    table.print("Start-up and stalls");
}

pub fn pauses(rows: &[Row]) {
    if rows.is_empty() {
        return;
    }
    let mut table = Table::default();
    table.add("live heap".to_owned(), rows.iter().map(|row| row.name.clone()));
    table.add("longest pause, ms".to_owned(), rows.iter().map(|row| show(row, Role::Perilune, milliseconds)));
    table.add("MB".to_owned(), rows.iter().map(|row| show(row, Role::Perilune, megabytes)));
    table.print("Pauses");
}

pub fn hosts(rows: &[Row]) {
    let mut table = Table::default();
    table.add("host".to_owned(), rows.iter().map(|row| row.name.clone()));
    for role in [Role::Perilune, Role::LuaJit] {
        table.add(role.title().to_owned(), rows.iter().map(|row| show(row, role, |s| format!("{:.3}", s.seconds))));
    }
    let ratio = |row: &Row| row.ratio(Role::Perilune, Role::LuaJit).map_or(ABSENT.to_owned(), |it| format!("{it:.2}"));
    table.add("Perilune / LuaJIT".to_owned(), rows.iter().map(ratio));
    table.print("LuaJIT's hosts");
}

pub fn worker_memory(ours: &[f64], luajits: &[f64]) {
    let mut table = Table::default();
    table.add("requests".to_owned(), (0..ours.len()).map(|round| format!("{}0,000", round + 2)));
    for (role, sizes) in [(Role::Perilune, ours), (Role::LuaJit, luajits)] {
        table.add(format!("MB {}", role.title()), sizes.iter().map(|size| format!("{size:.1}")));
    }
    table.print("A worker of nginx under load");
}

fn milliseconds(sample: &Sample) -> String {
    format!("{:.2}", sample.seconds * 1e3)
}

fn megabytes(sample: &Sample) -> String {
    format!("{:.0}", sample.peak_bytes as f64 / f64::from(1 << 20))
}

fn show(row: &Row, role: Role, figure: impl Fn(&Sample) -> String) -> String {
    match row.cell(role) {
        Cell::Measured(sample) => figure(sample),
        Cell::Failed(_) => "FAILED".to_owned(),
        Cell::NotApplicable => ABSENT.to_owned(),
    }
}

/// Padded, so that it also reads well in a terminal. The first column is text and the others are figures.
#[derive(Default)]
struct Table {
    columns: Vec<Vec<String>>,
}

impl Table {
    fn add(&mut self, title: String, cells: impl Iterator<Item = String>) {
        let mut column: Vec<String> = [title].into_iter().chain(cells).collect();
        let width = column.iter().map(String::len).max().unwrap_or(0);
        let first = self.columns.is_empty();
        column.insert(1, "-".repeat(width - 1) + if first { "-" } else { ":" });
        let pad = |cell| if first { format!("{cell:width$}") } else { format!("{cell:>width$}") };
        self.columns.push(column.iter().map(pad).collect());
    }

    fn print(&self, title: &str) {
        println!("\n## {title}\n");
        for line in 0..self.columns[0].len() {
            let cells: Vec<&str> = self.columns.iter().map(|column| column[line].as_str()).collect();
            println!("| {} |", cells.join(" | "));
        }
    }
}
