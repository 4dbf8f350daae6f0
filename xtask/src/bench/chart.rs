//! Draws each group's geomeans as bars, in SVG.

use std::fmt::Write;

use anyhow::{Result, ensure};

use super::measure::geomean;
use super::{Group, Role, catalog};

const WIDTH: f64 = 720.0;
const MARGIN: f64 = 16.0;
const BARS_LEFT: f64 = 110.0;
const LONGEST_BAR: f64 = 550.0;
const LINE: f64 = 20.0;

/// Groups that 5.4.8 cannot run are left out, since its time is the unit.
pub fn draw(groups: &[Group], roles: &[Role]) -> Result<String> {
    let bars = |group: &Group| -> Vec<(Role, f64)> {
        roles.iter().filter_map(|&role| Some((role, geomean(&group.rows, role, Role::Lua)?))).collect()
    };
    let groups: Vec<_> = groups.iter().map(|group| (group, bars(group))).filter(|(_, bars)| !bars.is_empty()).collect();
    ensure!(!groups.is_empty(), "it needs the times of Lua 5.4.8 on a whole group");
    let longest = groups.iter().flat_map(|(_, bars)| bars).map(|(_, ratio)| *ratio).fold(1.0, f64::max);

    let mut body = String::new();
    let mut y = MARGIN + LINE / 2.0;
    writeln!(
        body,
        r#"<text x="{MARGIN}" y="{y}">CPU time beside Lua 5.4.8, geometric mean; shorter is faster</text>"#
    )?;
    for (group, bars) in &groups {
        y += 1.6 * LINE;
        let title = catalog::title(&group.name).replace('&', "&amp;").replace('<', "&lt;");
        writeln!(body, r#"<text x="{MARGIN}" y="{y}" font-weight="bold">{title} ({})</text>"#, group.rows.len())?;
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
        Role::Lua => "#9a9a9a",
        Role::LuaJit => "#e08a2e",
    }
}
