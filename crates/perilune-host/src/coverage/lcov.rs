//! The tracefile format of lcov.

use super::record::{Function, Record};
use std::io::{self, Write};
use std::path::Path;

pub fn write_record(output: &mut impl Write, path: &Path, record: &Record) -> io::Result<()> {
    let (Record { functions, lines, branches }, totals) = (record, record.totals());
    output.write_all(&[b"TN:\nSF:", path.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
    functions.iter().try_for_each(|Function { name, first, last, .. }| writeln!(output, "FN:{first},{last},{name}"))?;
    functions.iter().try_for_each(|Function { name, calls, .. }| writeln!(output, "FNDA:{calls},{name}"))?;
    writeln!(output, "FNF:{}\nFNH:{}", totals.functions.found, totals.functions.hit)?;
    for (line, tests) in branches {
        for (block, outcomes) in tests.iter().enumerate() {
            for (way, count) in outcomes.iter().enumerate() {
                // A dash says that the test was never made.
                let count = if *outcomes == [0, 0] { "-".to_owned() } else { count.to_string() };
                writeln!(output, "BRDA:{line},{block},{way},{count}")?;
            }
        }
    }
    writeln!(output, "BRF:{}\nBRH:{}", totals.branches.found, totals.branches.hit)?;
    lines.iter().try_for_each(|(line, count)| writeln!(output, "DA:{line},{count}"))?;
    writeln!(output, "LF:{}\nLH:{}\nend_of_record", totals.lines.found, totals.lines.hit)
}
