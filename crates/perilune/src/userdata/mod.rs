//! Rust values that Lua code can hold and use.

mod borrow;
mod metatable;
mod registry;
mod trace;

pub use borrow::{UserDataRef, UserDataRefMut};
pub use registry::{MetaMethod, UserDataFields, UserDataMethods};
pub use trace::{Trace, Tracer};

use crate::state::cell::RustCell;
use crate::state::{Context, Raw, Root};
use crate::{Error, ErrorKind, FromLua, FromLuaMulti, IntoLua, IntoLuaMulti, Result};
use perilune_vm::Held;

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
/// A state can move to another thread, so what it owns must be `Send`:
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

    /// Declares fields. It is called once for each state that meets the type.
    fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
        let _ = fields;
    }

    /// Declares methods and metamethods. It is called once for each state that meets the type.
    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        let _ = methods;
    }

    /// Reports the handles that this value owns, so that a cycle through it can be freed. See [`Tracer`].
    fn trace(&self, tracer: &mut Tracer) {
        let _ = tracer;
    }
}

/// `NAME`, or else the type's name without its path and parameters.
fn name_of<T: UserData>() -> &'static str {
    let path = std::any::type_name::<T>().split('<').next().unwrap_or_default();
    T::NAME.unwrap_or_else(|| path.rsplit("::").next().unwrap_or(path))
}

/// A handle to a userdata of any type. Clones refer to the same userdata, and `==` is identity.
///
/// Borrows follow the rules of a `RefCell`, and one that breaks them is an error.
#[derive(Clone)]
pub struct AnyUserData(pub(crate) Root);

impl Context<'_> {
    /// The cell of a userdata that holds a `T`.
    #[inline]
    fn cell_of<T: UserData + 'static>(self, value: Raw) -> Result<Held<RustCell>> {
        RustCell::of(value.0).filter(|cell| cell.holds::<T>()).ok_or_else(|| self.mismatch(name_of::<T>(), value))
    }

    /// Like [`Context::cell_of`], for a use that could outlast a scope.
    fn owned_cell_of<T: UserData + 'static>(self, value: Raw) -> Result<Held<RustCell>> {
        let cell = self.cell_of::<T>(value)?;
        cell.value()?;
        let lent = || Error::new(ErrorKind::Borrow, "the userdata is lent to a scope, and cannot be kept or taken");
        Some(cell).filter(|cell| cell.is_owned()).ok_or_else(lent)
    }
}

impl AnyUserData {
    pub(crate) fn new<T: UserData + Send + 'static>(context: Context, value: T) -> Result<AnyUserData> {
        Ok(AnyUserData(context.root(context.new_object(value)?)))
    }

    /// Runs `body` with the userdata on the stack.
    fn enter<R>(&self, body: impl FnOnce(Context, Raw) -> Result<R>) -> Result<R> {
        self.0.state().enter(|context| body(context, Raw(context.keep(self)?)))
    }

    /// Whether the userdata holds a `T` that has not been taken.
    pub fn is<T: UserData + 'static>(&self) -> bool {
        self.enter(|context, this| context.cell_of::<T>(this)?.value()).is_ok()
    }

    /// Borrows the value until the guard is dropped. For a type that is not `Sync`, or a value that is lent to a
    /// scope, use [`AnyUserData::borrow_scoped`].
    pub fn borrow<T: UserData + Sync + 'static>(&self) -> Result<UserDataRef<T>> {
        self.enter(UserDataRef::read)
    }

    /// Borrows the value mutably until the guard is dropped. For a value that is lent to a scope, use
    /// [`AnyUserData::borrow_mut_scoped`].
    pub fn borrow_mut<T: UserData + 'static>(&self) -> Result<UserDataRefMut<T>> {
        self.enter(UserDataRefMut::read)
    }

    /// Borrows the value for the length of a call.
    pub fn borrow_scoped<T: UserData + 'static, R>(&self, body: impl FnOnce(&T) -> R) -> Result<R> {
        self.enter(|context, this| context.cell_of::<T>(this)?.with(body))
    }

    /// Borrows the value mutably for the length of a call.
    pub fn borrow_mut_scoped<T: UserData + 'static, R>(&self, body: impl FnOnce(&mut T) -> R) -> Result<R> {
        self.enter(|context, this| context.cell_of::<T>(this)?.with_mut(body))
    }

    /// Moves the value out. Any later use of the userdata is an error.
    pub fn take<T: UserData + 'static>(&self) -> Result<T> {
        self.enter(|context, this| context.owned_cell_of::<T>(this)?.take())
    }

    /// `userdata[key]`.
    pub fn get<V: FromLua>(&self, key: impl IntoLua) -> Result<V> {
        self.enter(|context, this| V::read(context, Raw(context.index(this.0, context.keep(key)?)?)))
    }

    /// `userdata[key] = value`.
    pub fn set(&self, key: impl IntoLua, value: impl IntoLua) -> Result<()> {
        self.enter(|context, this| context.assign(this.0, context.keep(key)?, context.keep(value)?))
    }

    /// `userdata:name(arguments)`.
    pub fn call_method<R: FromLuaMulti>(&self, name: &str, arguments: impl IntoLuaMulti) -> Result<R> {
        self.enter(|context, this| context.call_method(this.0, name, arguments))
    }
}
