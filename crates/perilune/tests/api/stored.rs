//! What the host keeps in a state: app data and the registry.

use crate::{Witness, stressed};
use perilune::{Error, ErrorKind, Lua, Result, Value};

#[test]
fn app_data_is_borrowed_by_type_and_dropped_with_the_state() {
    let (lua, witness) = (Lua::new(), Witness::default());
    assert!(lua.set_app_data(1u8).is_none() && lua.set_app_data(2u8) == Some(1));
    lua.set_app_data((witness.clone(), lua.globals()));
    let (first, second) = (lua.app_data_ref::<u8>().unwrap(), lua.app_data_ref::<u8>().unwrap());
    assert_eq!(lua.try_app_data_mut::<u8>().unwrap_err().kind(), ErrorKind::Borrow);
    assert_eq!(lua.try_set_app_data(3u16), Err(3));
    let is_free = || std::thread::scope(|threads| threads.spawn(|| lua.try_lock().is_some()).join().unwrap());
    drop(first);
    assert!(!is_free());
    drop(second);
    assert!(is_free() && lua.remove_app_data::<u8>() == Some(2) && lua.app_data_ref::<u8>().is_none());

    let weak = lua.weak();
    assert!(weak.try_upgrade().is_some());
    drop(lua);
    assert!(witness.copies() == 0 && weak.try_upgrade().is_none());
}

#[test]
fn a_registry_key_keeps_its_value_until_it_is_dropped() -> Result<()> {
    let (lua, witness) = (stressed(), Witness::default());
    let mut key = lua.create_registry_value(witness.clone())?;
    let other = lua.create_registry_value("other")?;
    lua.gc_collect()?;
    assert!(witness.copies() == 1 && key != other);
    lua.replace_registry_value(&mut key, 5)?;
    lua.gc_collect()?;
    assert_eq!((witness.copies(), lua.registry_value::<i32>(&key)?), (0, 5));
    assert!(matches!(Lua::new().registry_value::<Value>(&key), Err(Error::MismatchedRegistryKey)));

    drop(other);
    lua.expire_registry_values();
    assert_eq!(lua.create_registry_value(true)?.id(), key.id() + 1);

    lua.set_named_registry_value("_LOADED", 7)?;
    assert_eq!(lua.named_registry_value::<i32>("_LOADED")?, 7);
    lua.load("assert(require 'string' == string)").exec()
}
