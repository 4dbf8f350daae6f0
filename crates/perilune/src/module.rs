//! Modules that the host provides to `require`.

use crate::state::Context;
use crate::{Function, IntoLua, Lua, LuaString, Result, Table, Value};
use perilune_host::sandbox::SEARCHERS;
use perilune_stdlib::fields::{LOADED, PRELOAD};

/// What a module loader found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Module {
    /// A chunk that returns the module, as a file would hold it.
    Source(Vec<u8>),
    /// The module itself.
    Value(Value),
}

impl Module {
    /// A [`Module::Source`], from a string or bytes.
    pub fn source(chunk: impl Into<Vec<u8>>) -> Module {
        Module::Source(chunk.into())
    }

    fn into_loader(self, lua: &Lua, name: &str, environment: Option<Table>) -> Result<Function> {
        match self {
            Module::Value(value) => lua.create_function(move |_, ()| Ok(value.clone())),
            Module::Source(chunk) => {
                let chunk = lua.load(perilune_compiler::skip_file_prefix(&chunk)).set_name(format!("@{name}"));
                chunk.set_environment(environment.unwrap_or_else(|| lua.globals())).into_function()
            }
        }
    }
}

fn registry_table(context: Context, name: &str) -> Result<Table> {
    Ok(Table(context.root(context.allocate(|vm| perilune_stdlib::fields::registry_table(vm, name))?)))
}

impl Lua {
    /// Makes `require(name)` return `module`. In a sandbox, each script gets its own copy, unless the module
    /// is [frozen](Table::freeze).
    pub fn register_module(&self, name: &str, module: impl IntoLua) -> Result<()> {
        self.enter(|context| registry_table(context, LOADED)?.raw_set(name, module))
    }

    /// Makes the next `require(name)` load the module again. A preloaded one stays preloaded.
    pub fn unload_module(&self, name: &str) -> Result<()> {
        self.register_module(name, Value::Nil)
    }

    /// Makes the first `require(name)` call `loader` for the module, as `package.preload` does.
    pub fn preload_module(&self, name: &str, loader: Function) -> Result<()> {
        self.enter(|context| registry_table(context, PRELOAD)?.raw_set(name, loader))
    }

    /// Has `require` ask `loader` for the modules that are neither loaded nor preloaded, before it looks for files.
    /// Loaders are asked in the order they were added, and answer `None` for a module that they do not have.
    ///
    /// The name comes from the script: check it before making a path of it.
    ///
    /// ```
    /// use perilune::{Lua, Module};
    ///
    /// let lua = Lua::new();
    /// lua.add_module_loader(|_, name| Ok((name == "answer").then(|| Module::source("return 6 * 7"))))?;
    /// assert_eq!(lua.load("require 'answer'").eval::<i64>()?, 42);
    /// # Ok::<(), perilune::Error>(())
    /// ```
    pub fn add_module_loader<F>(&self, loader: F) -> Result<()>
    where
        F: Fn(&Lua, &str) -> Result<Option<Module>> + Send + 'static,
    {
        let searcher = self.create_function(move |lua, (name, environment): (LuaString, Option<Table>)| {
            let Ok(name) = name.to_str() else { return Ok((None, None)) };
            let found = loader(lua, name)?.map(|module| module.into_loader(lua, name, environment)).transpose()?;
            Ok((found, Some(":host:")))
        })?;
        self.enter(|context| {
            let ours = registry_table(context, SEARCHERS)?;
            ours.raw_push(&searcher)?;
            let Some(package) = registry_table(context, LOADED)?.raw_get::<Option<Table>>("package")? else {
                return Ok(());
            };
            // After the searcher of `package.preload`, and the host's earlier ones.
            let searchers: Table = package.get(context.with_vm(|vm| vm.dialect().searchers_field))?;
            let mut all = searchers.sequence_values().collect::<Result<Vec<Value>>>()?;
            all.insert(ours.raw_len()?.min(all.len()), searcher.into());
            (1..).zip(all).try_for_each(|(index, searcher)| searchers.raw_set(index, searcher))
        })
    }
}
