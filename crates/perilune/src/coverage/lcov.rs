//! The tracefile format of lcov.

use super::File;
use super::statements::countable;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

pub fn write_record(output: &mut impl Write, path: &Path, file: &File) -> io::Result<()> {
    output.write_all(&[b"TN:\nSF:", path.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
    let (mut functions, mut lines) = (BTreeMap::<_, u64>::new(), BTreeMap::<u32, u64>::new());
    for counted in file.values().flatten() {
        let function = &counted.function;
        if function.line_defined > 0 {
            let name = String::from_utf8_lossy(counted.name.as_deref().unwrap_or(b"function"));
            // Names must differ within a file, and a comma would end one.
            let name = name.replace(|character: char| character == ',' || character.is_control(), "_");
            let key = (function.line_defined, format!("{name}@{}", function.line_defined));
            *functions.entry(key).or_default() += counted.counts.calls();
        }
        // A line has run as often as its busiest instruction.
        for (pc, (line, _)) in
            function.instruction_lines().zip(countable(function)).enumerate().filter(|(_, (_, is))| *is)
        {
            let count = lines.entry(line).or_default();
            *count = counted.counts.instruction(pc).max(*count);
        }
    }
    functions.keys().try_for_each(|(line, name)| writeln!(output, "FN:{line},{name}"))?;
    functions.iter().try_for_each(|((_, name), calls)| writeln!(output, "FNDA:{calls},{name}"))?;
    writeln!(output, "FNF:{}\nFNH:{}", functions.len(), functions.values().filter(|&&calls| calls > 0).count())?;
    lines.iter().try_for_each(|(line, count)| writeln!(output, "DA:{line},{count}"))?;
    writeln!(output, "LF:{}\nLH:{}\nend_of_record", lines.len(), lines.values().filter(|&&count| count > 0).count())
}
