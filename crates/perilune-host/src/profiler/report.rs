//! A profile as text.

use super::Profile;
use std::fmt::{self, Write};

/// What a report shows.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub activities: bool,
    pub functions: bool,
    pub lines: bool,
    /// Shows counts of samples, not percentages.
    pub raw: bool,
    /// Rows below this percentage are left out.
    pub minimum: u32,
}

impl Default for Layout {
    fn default() -> Layout {
        Layout { activities: true, functions: true, lines: true, raw: false, minimum: 1 }
    }
}

impl Layout {
    /// Writes the report of `profile`.
    pub fn write(self, profile: &Profile, output: &mut impl Write) -> fmt::Result {
        let total = profile.samples();
        writeln!(output, "Profile: {}", profile.extent())?;
        if total == 0 {
            return Ok(());
        }
        let is_shown = |samples: u64| samples > 0 && samples * 100 >= total * u64::from(self.minimum);
        let share = |samples: u64| match self.raw {
            true => format!("{samples:7}"),
            false => format!("{:6.1}%", samples as f64 * 100.0 / total as f64),
        };
        if self.activities {
            writeln!(output)?;
            for activity in profile.activities() {
                writeln!(output, "{}  {}", share(profile.samples_in(activity)), activity.name())?;
            }
        }
        if self.functions {
            writeln!(output, "\n    own  total  function")?;
            for function in profile.functions().iter().filter(|function| is_shown(function.own_samples)) {
                writeln!(
                    output,
                    "{}{}  {}",
                    share(function.own_samples),
                    share(function.total_samples),
                    function.label
                )?;
            }
        }
        if self.lines {
            writeln!(output, "\n    own  line")?;
            for line in profile.lines().iter().filter(|line| is_shown(line.samples)) {
                writeln!(output, "{}  {}:{} in {}", share(line.samples), line.source, line.line, line.function)?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Layout::default().write(self, f)
    }
}
