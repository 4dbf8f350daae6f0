//! A profile as a picture, in which colour tells how each box's own time was spent.
//!
//! A Lua function's box takes the colour of the tier that ran most of that time. The other tier's share is a box on
//! top of it, as the collector's is, so widths stay exact and no function is cut in two.

use super::{Activity, Profile};
use inferno::flamegraph::color::{BackgroundColor, Color, PaletteMap};
use inferno::flamegraph::{self, Options, TextTruncateDirection};
use std::collections::HashMap;
use std::io::{self, Write};

const fn rgb(r: u8, g: u8, b: u8) -> Color {
    Color { r, g, b }
}

/// For a Lua function that has no samples of its own there.
const ONLY_CALLING: Color = rgb(214, 214, 214);

fn colour(activity: Activity) -> Color {
    match activity {
        Activity::CompiledCode => rgb(102, 204, 153),
        Activity::Interpreter => rgb(250, 166, 70),
        Activity::Library => rgb(240, 228, 110),
        Activity::Collector => rgb(240, 110, 120),
        Activity::Compiler => rgb(196, 160, 232),
        Activity::Waiting => rgb(140, 196, 245),
    }
}

/// The lines that inferno draws, and the colour of each name in them.
struct Boxes {
    lines: Vec<String>,
    palette: PaletteMap,
}

impl Profile {
    /// Draws the stacks as a flame graph in SVG, coloured by [`Activity`].
    pub fn write_flamegraph(&self, mut output: impl Write) -> io::Result<()> {
        let Boxes { lines, mut palette } = self.boxes();
        let mut options = Options::default();
        options.title = format!("Perilune: {}", self.extent());
        // This makes room for the legend.
        options.subtitle = Some(String::new());
        options.bgcolors = Some(BackgroundColor::Flat(rgb(255, 255, 255)));
        options.palette_map = Some(&mut palette);
        // A name comes before its file, and matters more.
        options.text_truncate_direction = TextTruncateDirection::Right;
        let mut picture = Vec::new();
        flamegraph::from_lines(&mut options, lines.iter().map(String::as_str), &mut picture)?;
        let open = picture.strip_suffix(b"</svg>").ok_or_else(|| io::Error::other("the picture has no end"))?;
        output.write_all(open)?;
        writeln!(output, "{}</svg>", self.legend())
    }

    fn boxes(&self) -> Boxes {
        let stacks = self.stacks_of_functions();
        // By how many samples compiled code leads the interpreter in each box.
        let mut leads = HashMap::<&[_], i64>::new();
        for ((stack, activity), &count) in &stacks {
            match activity {
                Activity::CompiledCode => *leads.entry(stack).or_default() += count as i64,
                Activity::Interpreter => *leads.entry(stack).or_default() -= count as i64,
                _ => {}
            }
        }
        let owner = |stack: &[_]| match *leads.get(stack)? {
            0.. => Some(Activity::CompiledCode),
            _ => Some(Activity::Interpreter),
        };
        let (mut lines, mut palette) = (Vec::new(), PaletteMap::default());
        for ((stack, activity), count) in &stacks {
            let (mut names, mut top) = (Vec::new(), None);
            for (depth, &id) in stack.iter().enumerate() {
                let function = self.function(id);
                top = if function.source.is_none() { Some(Activity::Library) } else { owner(&stack[..=depth]) };
                // Colours go by name, and inferno does not show these endings.
                let ending = match top {
                    Some(Activity::CompiledCode) => "_[j]",
                    Some(Activity::Interpreter) => "_[i]",
                    _ => "",
                };
                names.push(function.folded_label() + ending);
                palette.insert(&names[depth], top.map_or(ONLY_CALLING, colour));
            }
            if top != Some(*activity) {
                names.push(format!("({})", activity.name()));
                palette.insert(&names[stack.len()], colour(*activity));
            }
            lines.push(format!("{} {count}", names.join(";")));
        }
        if lines.is_empty() {
            lines.push("(no samples) 1".to_owned());
        }
        // The box at the bottom has no name.
        ["", "(no samples)"].into_iter().for_each(|name| _ = palette.insert(name, ONLY_CALLING));
        Boxes { lines, palette }
    }

    fn legend(&self) -> String {
        let share = |activity| self.samples_in(activity) as f64 * 100.0 / self.samples().max(1) as f64;
        let entry = |activity| (colour(activity), format!("{} {:.0}%", Activity::name(activity), share(activity)));
        let entries = self.activities().map(entry).chain([(ONLY_CALLING, "only calling".to_owned())]);
        let entries = entries.map(|(Color { r, g, b }, text)| {
            format!(r#"<tspan dx="16" style="fill:rgb({r},{g},{b});font-size:18px">■</tspan> {text}"#)
        });
        format!(r#"<text id="legend" x="50%" y="48" text-anchor="middle">{}</text>"#, entries.collect::<String>())
    }
}
