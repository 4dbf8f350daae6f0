//! Draws each group's geomeans as bars, in SVG.

use std::fmt::Write;

use anyhow::{Result, ensure};

use super::measure::geomean;
use super::{Results, Role};

const WIDTH: f64 = 720.0;
const MARGIN: f64 = 16.0;
const BARS_LEFT: f64 = 110.0;
const LONGEST_BAR: f64 = 550.0;
const LINE: f64 = 20.0;

/// Each group names its unit, since 5.4.8 does not run them all.
pub fn draw(results: &[Results]) -> Result<String> {
    let bars = |results: &Results, unit| -> Vec<(Role, f64)> {
        results.roles().into_iter().filter_map(|role| Some((role, geomean(&results.rows, role, unit)?))).collect()
    };
    let charted = results.iter().filter_map(|results| Some((results, results.group.chart_unit?)));
    let groups = charted.map(|(results, unit)| (results, unit, bars(results, unit)));
    let groups: Vec<_> = groups.filter(|(.., bars)| !bars.is_empty()).collect();
    ensure!(!groups.is_empty(), "it needs a group that it shows, with all the times of the peer that is its unit");
    let longest = groups.iter().flat_map(|(.., bars)| bars).map(|(_, ratio)| *ratio).fold(1.0, f64::max);

    let mut body = String::new();
    let mut y = MARGIN + LINE / 2.0;
    writeln!(body, r#"<text x="{MARGIN}" y="{y}">CPU time, geometric mean; shorter is faster</text>"#)?;
    for (results, unit, bars) in &groups {
        y += 1.6 * LINE;
        let title = results.group.title.replace('&', "&amp;").replace('<', "&lt;");
        let title = format!("{title} ({}), beside {}", results.rows.len(), unit.title());
        writeln!(body, r#"<text x="{MARGIN}" y="{y}" font-weight="bold">{title}</text>"#)?;
        for &(role, ratio) in bars {
            y += LINE;
            let (top, length, colour) = (y - 12.0, (LONGEST_BAR * ratio / longest).round(), colour(role));
            writeln!(body, r#"<text x="{}" y="{y}" text-anchor="end">{}</text>"#, BARS_LEFT - 8.0, role.title())?;
            writeln!(body, r#"<rect x="{BARS_LEFT}" y="{top}" width="{length}" height="15" fill="{colour}"/>"#)?;
            writeln!(body, r#"<text x="{}" y="{y}">{ratio:.2}</text>"#, BARS_LEFT + length + 6.0)?;
        }
    }
    let height = y + MARGIN;
    Ok(format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"
     font-family="sans-serif" font-size="13">
<rect width="100%" height="100%" fill="white"/>
{body}</svg>
"#
    ))
}

fn colour(role: Role) -> &'static str {
    match role {
        Role::Perilune => "#1f5fbf",
        Role::Interpreter => "#8fb4e8",
        Role::Lua | Role::C => "#9a9a9a",
        Role::LuaJit => "#e08a2e",
    }
}
