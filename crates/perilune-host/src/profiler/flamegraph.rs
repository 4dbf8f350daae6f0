//! A profile as a picture.

use super::Profile;
use inferno::flamegraph::{self, Options, TextTruncateDirection};
use std::io::{self, Write};

impl Profile {
    /// Draws the stacks as a flame graph in SVG.
    pub fn write_flamegraph(&self, output: impl Write) -> io::Result<()> {
        let mut options = Options::default();
        options.title = "Perilune".to_owned();
        options.subtitle =
            Some(format!("{} samples in {:.2} s of CPU time", self.samples(), self.cpu_time.as_secs_f64()));
        options.deterministic = true;
        // A name comes before its file, and matters more.
        options.text_truncate_direction = TextTruncateDirection::Right;
        let mut lines: Vec<String> = self.folded().collect();
        if lines.is_empty() {
            lines.push("(no samples) 1".to_owned());
        }
        flamegraph::from_lines(&mut options, lines.iter().map(String::as_str), output)
    }
}
