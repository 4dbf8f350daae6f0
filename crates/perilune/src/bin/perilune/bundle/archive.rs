//! The form in which a bundle holds its parts: a signature, a sorted table of entries, and the bytes that those point
//! to. It records no time, and nothing of the order in which the parts were found.

use super::{Outcome, cannot};
use perilune_os::files::identity_of;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::Path;

const SIGNATURE: &[u8; 8] = b"\x1bBundle\0";
const WORD: usize = size_of::<u64>();
/// An entry's kind, and the start and the length of its name and of its contents.
const ENTRY: usize = 5 * WORD;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// Has no name. The words are separated by zeroes.
    Options,
    /// Has no name.
    Script,
    /// The path by which a Lua module is known in messages.
    ModuleFile,
    Module,
    /// The file of a module that did not load when the bundle was made.
    BrokenModule,
    Library,
    /// The name of the library that has a C module besides its own.
    InLibrary,
    Data,
    /// Has no name or contents. It is there if modules were left for the target system to supply.
    UsesSystemModules,
}

/// An archive that is being filled.
#[derive(Default)]
pub struct Contents {
    entries: BTreeMap<(Kind, Vec<u8>), Vec<u8>>,
    /// The devices and inodes of the files that were read.
    sources: HashSet<(u64, u64)>,
}

impl Contents {
    pub fn add(&mut self, kind: Kind, name: &[u8], contents: Vec<u8>) {
        self.entries.insert((kind, name.to_vec()), contents);
    }

    pub fn get(&self, kind: Kind, name: &[u8]) -> Option<&[u8]> {
        self.entries.get(&(kind, name.to_vec())).map(Vec::as_slice)
    }

    pub fn read(&mut self, path: &Path) -> Outcome<Vec<u8>> {
        self.sources.extend(identity_of(path));
        fs::read(path).map_err(|error| cannot("read", path, &error))
    }

    pub fn was_read_from(&self, path: &Path) -> bool {
        identity_of(path).is_some_and(|identity| self.sources.contains(&identity))
    }

    /// Equal bytes are stored once. The names come first, so that a search touches few pages.
    pub fn pack(&self) -> Vec<u8> {
        let mut table = [&SIGNATURE[..], &(self.entries.len() as u64).to_le_bytes()].concat();
        let first = table.len() + self.entries.len() * ENTRY;
        let (mut stored, mut starts) = (Vec::new(), HashMap::<&[u8], usize>::new());
        for bytes in self.entries.keys().map(|(_, name)| name).chain(self.entries.values()) {
            starts.entry(bytes).or_insert_with(|| {
                stored.extend_from_slice(bytes);
                first + stored.len() - bytes.len()
            });
        }
        for ((kind, name), contents) in &self.entries {
            let words = [*kind as usize, starts[&name[..]], name.len(), starts[&contents[..]], contents.len()];
            table.extend(words.into_iter().flat_map(|word| (word as u64).to_le_bytes()));
        }
        table.append(&mut stored);
        table
    }
}

/// An archive that is read in place, so that opening one takes the same time whatever it holds.
#[derive(Clone, Copy)]
pub struct Archive {
    bytes: &'static [u8],
    table: &'static [[u8; ENTRY]],
}

fn word(bytes: &[u8], index: usize) -> Option<usize> {
    Some(u64::from_le_bytes(*bytes.get(index * WORD..)?.first_chunk()?) as usize)
}

impl Archive {
    pub fn open(bytes: &'static [u8]) -> Option<Archive> {
        let rest = bytes.strip_prefix(SIGNATURE)?;
        Some(Archive { bytes, table: rest.get(WORD..)?.as_chunks().0.get(..word(rest, 0)?)? })
    }

    pub fn get(self, kind: Kind, name: &[u8]) -> Option<&'static [u8]> {
        let part = |entry: &[u8], index| self.bytes.get(word(entry, index)?..)?.get(..word(entry, index + 1)?);
        let wanted = (Some(kind as usize), Some(name));
        let place = self.table.binary_search_by(|entry| (word(entry, 0), part(entry, 1)).cmp(&wanted)).ok()?;
        part(&self.table[place], 3)
    }
}
