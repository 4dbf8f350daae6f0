//! Making userdata.

use super::{AnyUserData, Class, UserData, UserDataRegistry, short_name};
use crate::state::Context;
use crate::state::cell::{Brand, ContentOf, Tenure};
use crate::{Lua, Result};
use std::marker::PhantomData;

/// What the proxy of a type holds.
pub(super) struct Proxy<T>(PhantomData<fn() -> T>);

/// Finds the class of the type.
type ClassOf = fn(Context) -> Result<Class>;

impl Lua {
    /// # Safety
    /// `T` is `Send` unless the state is local, and `class` finds its class, or one without a brand.
    pub(crate) unsafe fn own<T: 'static>(
        &self,
        value: T,
        content: ContentOf<T>,
        class: ClassOf,
    ) -> Result<AnyUserData> {
        self.enter(|context| {
            // SAFETY: the caller's promise.
            Ok(AnyUserData(
                context.root(unsafe { context.new_instance(value, content, class(context)?, Tenure::Owned) }?),
            ))
        })
    }

    /// A userdata that owns `value`.
    pub fn create_userdata<T: UserData + Send + 'static>(&self, value: T) -> Result<AnyUserData> {
        self.enter(|context| Ok(AnyUserData(context.root(context.new_object(value)?))))
    }

    /// A userdata that owns a value of any type. It has the methods that [`Lua::register_userdata_type`] has declared.
    pub fn create_any_userdata<T: Send + 'static>(&self, value: T) -> Result<AnyUserData> {
        // SAFETY: `T` is `Send`, and the class is its own.
        unsafe { self.own(value, ContentOf::any(), |context| context.class_of_any::<T>()) }
    }

    /// Like [`Lua::create_userdata`], for a value that `serde` is to see in place of the userdata.
    #[cfg(feature = "serde")]
    pub fn create_ser_userdata<T: UserData + serde::Serialize + Send + 'static>(
        &self,
        value: T,
    ) -> Result<AnyUserData> {
        // SAFETY: `T` is `Send`, and the class is its own.
        unsafe { self.own(value, ContentOf::serializable_userdata(), |context| context.class_of::<T>()) }
    }

    /// Like [`Lua::create_any_userdata`], for a value that `serde` is to see in place of the userdata.
    #[cfg(feature = "serde")]
    pub fn create_ser_any_userdata<T: serde::Serialize + Send + 'static>(&self, value: T) -> Result<AnyUserData> {
        // SAFETY: `T` is `Send`, and the class is its own.
        unsafe { self.own(value, ContentOf::serializable_any(), |context| context.class_of_any::<T>()) }
    }

    /// Declares the fields and methods of a type that cannot implement [`UserData`], as one from another crate cannot.
    /// They apply to the userdata that are made from now on.
    ///
    /// ```
    /// use perilune::{Lua, UserDataMethods};
    /// use std::time::Duration;
    ///
    /// let lua = Lua::new();
    /// lua.register_userdata_type::<Duration>(|registry| {
    ///     registry.add_method("seconds", |_, this, ()| Ok(this.as_secs()));
    /// })?;
    /// let hour = lua.create_any_userdata(Duration::from_secs(3600))?;
    /// assert_eq!(lua.load("return (...):seconds()").call::<u64>(hour)?, 3600);
    /// # Ok::<(), perilune::Error>(())
    /// ```
    pub fn register_userdata_type<T: 'static>(&self, declare: impl FnOnce(&mut UserDataRegistry<T>)) -> Result<()> {
        self.enter(|context| context.register(&short_name::<T>(), false, declare).map(drop))
    }

    /// A userdata with the constants and the functions of a type, and no value. It serves as the type's name in Lua, as
    /// in `Point.new(1, 2)`.
    pub fn create_proxy<T: UserData + 'static>(&self) -> Result<AnyUserData> {
        let class = |context: Context| context.class_of::<T>().map(|class| class.with_brand(Brand::NONE));
        // SAFETY: a proxy is `Send`, and no method accepts it.
        unsafe { self.own(Proxy::<T>(PhantomData), ContentOf::any(), class) }
    }
}
