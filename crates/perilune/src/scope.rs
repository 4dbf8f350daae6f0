//! Lending Lua what does not live long enough to be given.

use crate::state::Context;
use crate::state::callback::{typed, unshared};
use crate::state::cell::{ContentOf, RustCell, Tenure};
use crate::userdata::{Class, declare_all, name_of, short_name};
use crate::{AnyUserData, FromLuaMulti, Function, IntoLuaMulti, Lua, Result, UserData, UserDataRegistry};
use std::cell::RefCell;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// Makes functions and userdata that borrow from the caller of [`Lua::scope`], and need not be `Send`.
///
/// When the scope ends they stop working: Lua code that kept one gets an error from using it.
///
/// What they borrow must outlive the scope:
///
/// ```compile_fail,E0373
/// perilune::Lua::new().scope(|scope| {
///     let inner = String::from("gone before the scope ends");
///     scope.create_function(|_, ()| Ok(inner.len()))
/// });
/// ```
///
/// It stays borrowed until the scope ends:
///
/// ```compile_fail,E0506
/// struct Score(i32);
/// impl perilune::UserData for Score {}
///
/// let mut score = Score(0);
/// perilune::Lua::new().scope(|scope| {
///     scope.create_userdata_ref_mut(&mut score)?;
///     score.0 = 1;
///     Ok(())
/// });
/// ```
///
/// The scope cannot leave its closure:
///
/// ```compile_fail,E0521
/// let lua = perilune::Lua::new();
/// let mut kept = None;
/// lua.scope(|scope| Ok(kept = Some(scope)));
/// ```
///
/// Nor its thread:
///
/// ```compile_fail,E0277
/// perilune::Lua::new().scope(|scope| {
///     std::thread::scope(|threads| drop(threads.spawn(|| scope.create_function(|_, ()| Ok(())))));
///     Ok(())
/// });
/// ```
pub struct Scope<'scope, 'env: 'scope> {
    lua: &'env Lua,
    endings: RefCell<Vec<Ending>>,
    lifetimes: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

/// Something to do at the end of a scope.
type Ending = Box<dyn FnOnce()>;

impl Lua {
    /// Runs `body` with a [`Scope`]. Other threads wait for the state until it ends.
    ///
    /// ```
    /// let lua = perilune::Lua::new();
    /// let mut lines = Vec::new();
    /// lua.scope(|scope| {
    ///     lua.globals().set("log", scope.create_function_mut(|_, line: String| Ok(lines.push(line)))?)?;
    ///     lua.load("log('one') log('two')").exec()
    /// })?;
    /// assert_eq!(lines, ["one", "two"]);
    /// assert!(lua.load("log('three')").exec().is_err());
    /// # Ok::<(), perilune::Error>(())
    /// ```
    pub fn scope<'env, R>(
        &'env self,
        body: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> Result<R>,
    ) -> Result<R> {
        let _hold = self.state().hold()?;
        let scope = Scope { lua: self, endings: RefCell::default(), lifetimes: PhantomData };
        let mut outcome = catch_unwind(AssertUnwindSafe(|| body(&scope)));
        // A closure's destructor may use the scope again, or panic.
        while let Some(ending) = scope.take_last() {
            if let Err(payload) = catch_unwind(AssertUnwindSafe(ending)) {
                match outcome {
                    Ok(_) => {
                        // The result's own destructor must not keep the other endings from running.
                        let result = std::mem::replace(&mut outcome, Err(payload));
                        std::mem::forget(catch_unwind(AssertUnwindSafe(|| drop(result))));
                    }
                    Err(_) => std::mem::forget(payload),
                }
            }
        }
        outcome.unwrap_or_else(|payload| resume_unwind(payload))
    }
}

impl<'scope> Scope<'scope, '_> {
    fn take_last(&self) -> Option<Ending> {
        self.endings.borrow_mut().pop()
    }

    fn detach_at_end(&self, context: Context, userdata: perilune_vm::Value) {
        let cell = RustCell::of(userdata).expect("the userdata has a cell");
        let root = context.pin(userdata);
        // The root keeps the cell in memory. By then the lock is still held, and no call into the scope is under way.
        self.endings.borrow_mut().push(Box::new(move || {
            cell.detach()();
            drop(root);
        }));
    }

    /// Like [`Lua::create_function`].
    pub fn create_function<F, A, R>(&'scope self, function: F) -> Result<Function>
    where
        F: Fn(&Lua, A) -> Result<R> + 'scope,
        A: FromLuaMulti,
        R: IntoLuaMulti,
    {
        self.lua.enter(|context| {
            // SAFETY: the scope holds the lock, and detaches the cell before `'scope` ends.
            let native = unsafe { context.new_callback::<_, false>(typed(function), Tenure::Scoped) }?;
            self.detach_at_end(context, native.upvalue(0));
            Ok(Function(context.root(native)))
        })
    }

    /// Like [`Lua::create_function_mut`].
    pub fn create_function_mut<F, A, R>(&'scope self, function: F) -> Result<Function>
    where
        F: FnMut(&Lua, A) -> Result<R> + 'scope,
        A: FromLuaMulti + 'scope,
        R: IntoLuaMulti + 'scope,
    {
        self.create_function(unshared(function))
    }

    /// A userdata for a borrowed value. Methods and setters that would change it fail.
    pub fn create_userdata_ref<T: UserData + 'static>(&'scope self, value: &'scope T) -> Result<AnyUserData> {
        // SAFETY: the value is borrowed for `'scope`, and only read.
        unsafe {
            self.lend(std::ptr::from_ref(value).cast_mut(), Tenure::LentReadOnly, |context| context.class_of::<T>())
        }
    }

    /// A userdata for a mutably borrowed value.
    pub fn create_userdata_ref_mut<T: UserData + 'static>(&'scope self, value: &'scope mut T) -> Result<AnyUserData> {
        // SAFETY: the value is borrowed mutably for `'scope`.
        unsafe { self.lend(value, Tenure::Lent, |context| context.class_of::<T>()) }
    }

    /// Like [`Scope::create_userdata_ref`], for a type that [`Lua::register_userdata_type`] has declared.
    pub fn create_any_userdata_ref<T: 'static>(&'scope self, value: &'scope T) -> Result<AnyUserData> {
        let value = std::ptr::from_ref(value).cast_mut();
        // SAFETY: the value is borrowed for `'scope`, and only read.
        unsafe { self.lend(value, Tenure::LentReadOnly, |context| context.class_of_any::<T>()) }
    }

    /// Like [`Scope::create_userdata_ref_mut`], for a type that [`Lua::register_userdata_type`] has declared.
    pub fn create_any_userdata_ref_mut<T: 'static>(&'scope self, value: &'scope mut T) -> Result<AnyUserData> {
        // SAFETY: the value is borrowed mutably for `'scope`.
        unsafe { self.lend(value, Tenure::Lent, |context| context.class_of_any::<T>()) }
    }

    /// A userdata for a value that borrows, which is dropped when the scope ends.
    ///
    /// Its type cannot be told from others at run time. So it gets a metatable of its own, which takes some time, and
    /// only its own methods reach the value.
    ///
    /// ```compile_fail,E0597
    /// struct View<'a>(&'a str);
    /// impl perilune::UserData for View<'_> {}
    ///
    /// perilune::Lua::new().scope(|scope| {
    ///     let inner = String::from("gone before the scope ends");
    ///     scope.create_userdata(View(&inner))
    /// });
    /// ```
    pub fn create_userdata<T: UserData + 'scope>(&'scope self, value: T) -> Result<AnyUserData> {
        self.own(value, &name_of::<T>(), declare_all)
    }

    /// Like [`Scope::create_userdata`], for any type, with the fields and methods that `declare` gives it.
    pub fn create_any_userdata<T: 'scope>(
        &'scope self,
        value: T,
        declare: impl FnOnce(&mut UserDataRegistry<T>),
    ) -> Result<AnyUserData> {
        self.own(value, &short_name::<T>(), declare)
    }

    /// Has `destructor` run when the scope ends, before all that was made earlier in it expires.
    pub fn add_destructor(&'scope self, destructor: impl FnOnce() + 'scope) {
        let destructor: Box<dyn FnOnce() + 'scope> = Box::new(destructor);
        // SAFETY: only the lifetime changes, and the scope runs it before `'scope` ends.
        self.endings
            .borrow_mut()
            .push(unsafe { std::mem::transmute::<Box<dyn FnOnce() + 'scope>, Ending>(destructor) });
    }

    fn own<T: 'scope>(
        &self,
        value: T,
        name: &str,
        declare: impl FnOnce(&mut UserDataRegistry<T>),
    ) -> Result<AnyUserData> {
        self.lua.enter(|context| {
            let class = context.private_class(name, declare)?;
            // SAFETY: the class is this value's alone. The scope holds the lock, and detaches the cell in time.
            let userdata = unsafe { context.new_instance(value, ContentOf::nameless(), class, Tenure::Scoped) }?;
            self.detach_at_end(context, userdata.into());
            Ok(AnyUserData(context.root(userdata)))
        })
    }

    /// # Safety
    /// `value` may be used as `tenure` allows for all of `'scope`, and `class` finds the class of `T`.
    unsafe fn lend<T: 'static>(
        &self,
        value: *mut T,
        tenure: Tenure,
        class: fn(Context) -> Result<Class>,
    ) -> Result<AnyUserData> {
        self.lua.enter(|context| {
            let class = class(context)?;
            // SAFETY: the caller's promise; the scope holds the lock, and detaches the cell before `'scope` ends.
            let userdata = unsafe { context.new_loan(value, class.brand, tenure) }?;
            self.detach_at_end(context, userdata.into());
            context.with_vm(|vm| vm.set_metatable(userdata.into(), Some(class.metatable)));
            Ok(AnyUserData(context.root(userdata)))
        })
    }
}

impl std::fmt::Debug for Scope<'_, '_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}
