//! The table of how much of each file ran.

use crate::terminal::style::printable;
use perilune_host::coverage::{Fraction, Totals};
use std::path::{Path, PathBuf};

const HEADINGS: [&str; 3] = ["lines", "branches", "functions"];

/// A row for each file, named from `folder` if it is inside that, and one for their sum.
pub fn summary(files: &[(PathBuf, Totals)], folder: &Path) -> String {
    let columns = |totals: &Totals| [totals.lines, totals.branches, totals.functions];
    let name = |path: &Path| printable(path.strip_prefix(folder).unwrap_or(path).as_os_str().as_encoded_bytes());
    let sums = [0, 1, 2].map(|column| files.iter().map(|(_, totals)| columns(totals)[column]).sum::<Fraction>());
    let width = sums.map(|sum| format!("{}/{}", sum.hit, sum.found).len());
    let cell = |column: usize, Fraction { hit, found }| {
        // Rounding down keeps 100% for what is complete.
        let share = (hit * 1000).checked_div(found).map_or("-".into(), |it| format!("{}.{}%", it / 10, it % 10));
        format!("{share:>8} {:>1$}", format!("{hit}/{found}"), width[column])
    };
    let row = |fractions: [Fraction; 3], name: &str| {
        format!("{}  {name}\n", [0, 1, 2].map(|column| cell(column, fractions[column])).concat())
    };
    let headings = [0, 1, 2].map(|column| format!("{:>1$}", HEADINGS[column], width[column] + 9)).concat();
    let rows: String = files.iter().map(|(path, totals)| row(columns(totals), &name(path))).collect();
    let total = format!("total of {} file{}", files.len(), if files.len() == 1 { "" } else { "s" });
    format!("Coverage:\n{headings}  file\n{rows}{}", row(sums, &total))
}
