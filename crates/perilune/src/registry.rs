//! Values that the host keeps in a state, out of the reach of scripts.

use crate::state::Side;
use crate::{Error, FromLua, IntoLua, Lua, Result, Trace, Tracer, Value};
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex, PoisonError};

/// The id of a key for `nil`, as in Lua's C API.
const NIL_ID: i32 = -1;

/// The numbers of a state's keys: the last one that was new, and those that are free again.
#[derive(Default)]
pub(crate) struct KeyIds(Mutex<(i32, Vec<i32>)>);

impl KeyIds {
    fn with<T>(&self, body: impl FnOnce(&mut i32, &mut Vec<i32>) -> T) -> T {
        let (last, free) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        body(last, free)
    }
}

/// Keeps one Lua value alive until it is dropped, from [`Lua::create_registry_value`].
///
/// Unlike a [`Value`], it has an identity of its own, by which it compares and hashes.
pub struct RegistryKey {
    id: i32,
    value: Value,
    ids: Arc<KeyIds>,
}

impl RegistryKey {
    /// A number that no other key of the state has at the same time. It is -1 until the key has held more than `nil`.
    pub fn id(&self) -> i32 {
        self.id
    }

    fn store(&mut self, value: Value) {
        if self.id == NIL_ID && !value.is_nil() {
            self.id = self.ids.with(|last, free| {
                free.pop().unwrap_or_else(|| {
                    *last += 1;
                    *last
                })
            });
        }
        self.value = value;
    }
}

impl Drop for RegistryKey {
    fn drop(&mut self) {
        if self.id != NIL_ID {
            self.ids.with(|_, free| free.push(self.id));
        }
    }
}

impl PartialEq for RegistryKey {
    fn eq(&self, other: &RegistryKey) -> bool {
        self.id == other.id && Arc::ptr_eq(&self.ids, &other.ids)
    }
}

impl Eq for RegistryKey {}

impl Hash for RegistryKey {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

impl std::fmt::Debug for RegistryKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "RegistryKey({})", self.id)
    }
}

impl Trace for RegistryKey {
    fn trace(&self, tracer: &mut Tracer) {
        tracer.visit(&self.value);
    }
}

impl IntoLua for &RegistryKey {
    fn into_lua(self, lua: &Lua) -> Result<Value> {
        lua.check_owns(self).map(|()| self.value.clone())
    }
}

impl IntoLua for RegistryKey {
    fn into_lua(self, lua: &Lua) -> Result<Value> {
        (&self).into_lua(lua)
    }
}

impl FromLua for RegistryKey {
    fn from_lua(value: Value, lua: &Lua) -> Result<RegistryKey> {
        lua.create_registry_value(value)
    }
}

impl Lua {
    /// Stores a value under a name. Only these methods see the names: they are not those of the C API's registry.
    pub fn set_named_registry_value(&self, name: &str, value: impl IntoLua) -> Result<()> {
        self.enter(|context| context.side_table(Side::Named)?.raw_set(name, value))
    }

    /// The value of [`Lua::set_named_registry_value`], or `nil`.
    pub fn named_registry_value<T: FromLua>(&self, name: &str) -> Result<T> {
        self.enter(|context| context.side_table(Side::Named)?.raw_get(name))
    }

    /// Removes the value under a name.
    pub fn unset_named_registry_value(&self, name: &str) -> Result<()> {
        self.set_named_registry_value(name, Value::Nil)
    }

    /// Stores a value under a new key.
    pub fn create_registry_value(&self, value: impl IntoLua) -> Result<RegistryKey> {
        let mut key = RegistryKey { id: NIL_ID, value: Value::Nil, ids: self.state().key_ids.clone() };
        self.replace_registry_value(&mut key, value).map(|()| key)
    }

    /// The value under a key.
    pub fn registry_value<T: FromLua>(&self, key: &RegistryKey) -> Result<T> {
        self.convert(key)
    }

    /// Stores another value under a key.
    pub fn replace_registry_value(&self, key: &mut RegistryKey, value: impl IntoLua) -> Result<()> {
        self.check_owns(key)?;
        self.convert(value).map(|value| key.store(value))
    }

    /// Drops a key, and fails if it is another state's.
    pub fn remove_registry_value(&self, key: RegistryKey) -> Result<()> {
        self.check_owns(&key)
    }

    /// Whether a key is one of this state.
    pub fn owns_registry_value(&self, key: &RegistryKey) -> bool {
        Arc::ptr_eq(&key.ids, &self.state().key_ids)
    }

    /// Gives back the room that the numbers of dropped keys take. Their values went when they were dropped.
    pub fn expire_registry_values(&self) {
        self.state().key_ids.with(|last, free| {
            free.sort_unstable();
            while free.pop_if(|id| id == last).is_some() {
                *last -= 1;
            }
            free.shrink_to_fit();
        });
    }

    fn check_owns(&self, key: &RegistryKey) -> Result<()> {
        if self.owns_registry_value(key) { Ok(()) } else { Err(Error::MismatchedRegistryKey) }
    }
}
