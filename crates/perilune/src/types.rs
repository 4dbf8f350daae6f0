//! The metatables that whole types share.

use crate::{Function, LightUserData, Lua, LuaString, Number, Table, Thread};
use perilune_vm::Type;

/// Says which Lua type it is. Other crates cannot name it, which seals [`LuaType`].
pub trait Kind {
    #[doc(hidden)]
    const TYPE: Type;
}

/// A Rust type that stands for a Lua type whose values share one metatable: `bool`, [`Number`], [`LuaString`],
/// [`Function`], [`Thread`] or [`LightUserData`].
pub trait LuaType: Kind {}

macro_rules! types {
    ($($rust:ty: $lua:ident),*) => {$(
        impl Kind for $rust {
            const TYPE: Type = Type::$lua;
        }

        impl LuaType for $rust {}
    )*};
}

types!(bool: Boolean, Number: Number, LuaString: String, Function: Function, Thread: Thread, LightUserData: LightUserdata);

impl Lua {
    /// The metatable of all values of a type.
    pub fn type_metatable<T: LuaType>(&self) -> Option<Table> {
        self.enter(|context| Ok(context.with_vm(|vm| vm.type_metatable(T::TYPE)).map(|it| Table(context.root(it)))))
            .ok()?
    }

    /// Sets or removes the metatable of all values of a type. In a sandbox every script has it, and none can see it.
    ///
    /// # Panics
    /// If the table is another state's.
    #[track_caller]
    pub fn set_type_metatable<T: LuaType>(&self, metatable: Option<Table>) {
        let outcome = self.enter(|context| {
            let metatable = context.keep(metatable)?.as_table();
            context.with_vm(|vm| vm.set_type_metatable(T::TYPE, metatable));
            Ok(())
        });
        assert!(!matches!(outcome, Err(crate::Error::WrongState)), "the metatable belongs to another Lua state");
    }
}
