//! The source line of each instruction, in the compact form that binary chunks store.

/// The step that stands for "see the anchors".
pub(crate) const ANCHORED: i8 = i8::MIN;
/// An anchor comes at least this often, which bounds a look-up.
const MAX_STEPS_BETWEEN_ANCHORS: usize = 128;

/// An instruction whose line is stored whole.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Anchor {
    pub pc: u32,
    pub line: u32,
}

/// One byte for each instruction: its line less that of the one before. Empty in a stripped function.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LineTable {
    pub(crate) steps: Vec<i8>,
    /// Sorted: one for each step that is `ANCHORED`.
    pub(crate) anchors: Vec<Anchor>,
}

impl LineTable {
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    pub(crate) fn line_at(&self, first_line: u32, pc: usize) -> Option<u32> {
        let steps = self.steps.get(..=pc)?;
        let anchors = &self.anchors[..self.anchors.partition_point(|anchor| anchor.pc as usize <= pc)];
        let (start, line) = anchors.last().map_or((0, first_line), |anchor| (anchor.pc as usize + 1, anchor.line));
        Some(steps[start..].iter().fold(line, |line, &step| line.wrapping_add_signed(step.into())))
    }

    pub(crate) fn iter(&self, first_line: u32) -> impl Iterator<Item = u32> {
        let mut anchors = self.anchors.iter();
        self.steps.iter().scan(first_line, move |line, &step| {
            *line = if step == ANCHORED { anchors.next()?.line } else { line.wrapping_add_signed(step.into()) };
            Some(*line)
        })
    }
}

/// Builds a [`LineTable`] as code is emitted and taken back, placing anchors where `luac` does.
pub struct LineTableBuilder {
    table: LineTable,
    line: u32,
    since_anchor: usize,
}

impl LineTableBuilder {
    pub fn new(first_line: u32) -> Self {
        Self { table: LineTable::default(), line: first_line, since_anchor: 0 }
    }

    #[inline]
    pub fn push(&mut self, line: u32) {
        let step = i8::try_from(i64::from(line) - i64::from(self.line)).unwrap_or(ANCHORED);
        if step == ANCHORED || self.since_anchor >= MAX_STEPS_BETWEEN_ANCHORS {
            self.table.anchors.push(Anchor { pc: self.table.steps.len() as u32, line });
            self.table.steps.push(ANCHORED);
            self.since_anchor = 1;
        } else {
            self.table.steps.push(step);
            self.since_anchor += 1;
        }
        self.line = line;
    }

    #[inline]
    pub fn pop(&mut self) {
        match self.table.steps.pop() {
            Some(ANCHORED) => {
                // The line before is not at hand, so the next entry has to be an anchor too.
                self.table.anchors.pop();
                self.since_anchor = MAX_STEPS_BETWEEN_ANCHORS + 1;
            }
            Some(step) => {
                self.line = self.line.wrapping_add_signed(-i32::from(step));
                self.since_anchor -= 1;
            }
            None => {}
        }
    }

    pub fn finish(self) -> LineTable {
        self.table
    }
}
