//! Rust values that Lua code can hold and use.

mod any;
mod bodies;
mod borrow;
mod class;
mod create;
mod fields;
mod meta_method;
mod metatable;
mod methods;
mod registry;
mod trace;

pub use any::AnyUserData;
pub use borrow::{UserDataOwned, UserDataRef, UserDataRefMut};
pub(crate) use class::{Class, Classes};
pub use fields::UserDataFields;
pub use meta_method::MetaMethod;
pub use metatable::UserDataMetatable;
pub use methods::UserDataMethods;
pub use registry::UserDataRegistry;
pub use trace::{Trace, Tracer};

/// A Rust type with methods, fields and metamethods for Lua.
///
/// The collector drops the value once nothing refers to it. Its `Drop` cannot use the state: such calls fail.
///
/// ```
/// use perilune::{Lua, MetaMethod, UserData, UserDataFields, UserDataMethods};
///
/// struct Counter(i64);
///
/// impl UserData for Counter {
///     fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
///         fields.add_field_method_get("count", |_, this| Ok(this.0));
///     }
///
///     fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
///         methods.add_method_mut("add", |_, this, amount: i64| Ok(this.0 += amount));
///         methods.add_meta_method(MetaMethod::ToString, |_, this, ()| Ok(format!("counted {}", this.0)));
///     }
/// }
///
/// let lua = Lua::new();
/// lua.globals().set("counter", Counter(1))?;
/// let text: String = lua.load("counter:add(counter.count + 1) return tostring(counter)").eval()?;
/// assert_eq!(text, "counted 3");
/// # Ok::<(), perilune::Error>(())
/// ```
///
/// A state can move to another thread, so what it owns must be `Send`, unless it is a [`LocalLua`](crate::LocalLua):
///
/// ```compile_fail,E0277
/// struct Local(std::rc::Rc<i32>);
/// impl perilune::UserData for Local {}
///
/// perilune::Lua::new().create_userdata(Local(std::rc::Rc::new(1)));
/// ```
pub trait UserData: Sized {
    /// What messages and `tostring` call the type. By default, its name in Rust.
    const NAME: Option<&'static str> = None;

    /// Declares fields. It is called at least once for each state that meets the type.
    fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
        let _ = fields;
    }

    /// Declares methods and metamethods. It is called at least once for each state that meets the type.
    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        let _ = methods;
    }

    /// Declares both in one place. By default it calls the two methods above.
    fn register(registry: &mut UserDataRegistry<Self>) {
        Self::add_fields(registry);
        Self::add_methods(registry);
    }

    /// Reports the handles that this value owns, so that a cycle through it can be freed. See [`Tracer`].
    fn trace(&self, tracer: &mut Tracer) {
        let _ = tracer;
    }
}

pub(crate) fn declare_all<T: UserData>(registry: &mut UserDataRegistry<T>) {
    registry.declare_again = Some(T::register);
    T::register(registry);
}

/// `NAME`, or else the type's name without its path and parameters.
pub(crate) fn name_of<T: UserData>() -> String {
    T::NAME.map_or_else(|| short_name::<T>().split('<').take(1).collect(), String::from)
}

/// The type's name, and those of its parameters, without their paths.
pub(crate) fn short_name<T>() -> String {
    let is_in_path = |character: char| character.is_alphanumeric() || "_:{}".contains(character);
    let pieces = std::any::type_name::<T>().split_inclusive(|character| !is_in_path(character));
    pieces.filter_map(|piece| piece.rsplit("::").next()).collect()
}
