//! Chunks that are compiled once, and run in many environments and states.

use super::ChunkMode;
use crate::Result;
use crate::builder::Flavour;
use crate::state::{Context, Root};
use perilune_bytecode::Prototype;
use perilune_vm::Closure;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

struct Parts {
    source: Vec<u8>,
    name: Vec<u8>,
    mode: Option<ChunkMode>,
    /// The bytecode for each kind of state that has loaded it.
    forms: Mutex<Vec<(Flavour, Arc<Prototype>)>>,
}

/// A chunk that has been compiled, from [`Chunk::compile`](crate::Chunk::compile). Give it to any state's
/// [`load`](crate::Lua::load), on any thread. Clones are cheap.
///
/// All its runs in one state share their machine code, whatever their environments. A state keeps that until the last
/// clone is dropped. It is compiled once more for each other dialect, and for sandboxes.
///
/// ```
/// use perilune::Lua;
///
/// let (first, second) = (Lua::sandboxed(), Lua::sandboxed());
/// let counter = first.load("runs = (runs or 0) + 1 return runs").compile()?;
/// for lua in [&first, &first, &second] {
///     assert_eq!(lua.load(&counter).call::<u32>(())?, 1);
/// }
/// # Ok::<(), perilune::Error>(())
/// ```
#[derive(Clone)]
pub struct CompiledChunk(Arc<Parts>);

impl CompiledChunk {
    pub(super) fn new(source: &[u8], name: &[u8], mode: Option<ChunkMode>) -> CompiledChunk {
        CompiledChunk(Arc::new(Parts { source: source.into(), name: name.into(), mode, forms: Mutex::default() }))
    }

    pub(super) fn name(&self) -> &[u8] {
        &self.0.name
    }

    pub(super) fn source(&self) -> &[u8] {
        &self.0.source
    }

    /// A new closure, whose environment is the globals.
    pub(super) fn instantiate(&self, context: Context) -> Result<Closure> {
        let (known, key) = (&context.state().compiled, Arc::as_ptr(&self.0).addr());
        let pattern = known.by_address.borrow().get(&key).map(|(_, root)| context.resolve(root));
        let pattern = match pattern {
            Some(pattern) => pattern?.as_closure().expect("the root is a closure"),
            None => {
                let pattern = self.load(context)?;
                known.add(key, Arc::downgrade(&self.0), context.root(pattern));
                pattern
            }
        };
        context.allocate(|vm| vm.new_chunk_closure(pattern.proto))
    }

    fn load(&self, context: Context) -> Result<Closure> {
        let (flavour, forms) =
            (context.state().flavour, || self.0.forms.lock().unwrap_or_else(PoisonError::into_inner));
        let form = forms().iter().find(|(own, _)| *own == flavour).map(|(_, form)| form.clone());
        if let Some(form) = form {
            return context.allocate(|vm| vm.instantiate(form.clone()));
        }
        let closure = context.compile(&self.0.source, &self.0.name, self.0.mode)?;
        forms().push((flavour, closure.proto.bytecode.clone()));
        Ok(closure)
    }
}

impl std::fmt::Debug for CompiledChunk {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("CompiledChunk").field(&String::from_utf8_lossy(self.name())).finish()
    }
}

/// A closure of each compiled chunk that a state has loaded. Used only under its lock.
#[derive(Default)]
pub struct CompiledChunks {
    /// The weak reference keeps the address from being used again.
    by_address: RefCell<HashMap<usize, (Weak<Parts>, Root), foldhash::fast::RandomState>>,
    /// How many the last search for dropped ones has left.
    kept: Cell<usize>,
}

impl CompiledChunks {
    fn add(&self, key: usize, parts: Weak<Parts>, pattern: Root) {
        // Each search is paid for by the additions since the last.
        if self.by_address.borrow().len() > self.kept.get() + self.kept.get() / 8 {
            self.forget_dropped();
        }
        self.by_address.borrow_mut().insert(key, (parts, pattern));
    }

    pub fn forget_dropped(&self) {
        let mut all = self.by_address.borrow_mut();
        all.retain(|_, (parts, _)| parts.strong_count() > 0);
        self.kept.set(all.len());
    }

    pub fn clear(&self) {
        self.by_address.take();
    }
}
