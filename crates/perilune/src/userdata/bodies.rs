//! The body of each kind of declared function. Each owns only the host's closure, which is `Send + 'static`, and a
//! receiver: that is the promise for every call of `callback` here.

use super::UserDataRegistry;
use super::registry::Place;
use crate::state::Context;
use crate::state::callback::typed;
use crate::task::{awaited, leave_future};
use crate::{AnyUserData, Error, ErrorKind, FromLua, FromLuaMulti, IntoLua, IntoLuaMulti, Lua, Result};

/// The value of an assignment to `field`.
#[inline]
fn assigned<A: FromLua>(context: Context, field: &str) -> Result<A> {
    A::read(context, context.at(3)).map_err(|error| bad_assignment(context, error, field))
}

#[cold]
fn bad_assignment(context: Context, error: Error, field: &str) -> Error {
    match error.kind() {
        ErrorKind::Conversion => {
            Error::runtime(format!("bad value for field '{field}' ({})", context.complaint(&error, 3)))
        }
        _ => error,
    }
}

impl<T> UserDataRegistry<T> {
    pub(super) fn method<F, A, R>(&mut self, place: Place, name: &str, method: F)
    where
        F: Fn(&Lua, &T, A) -> Result<R> + Send + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti,
    {
        let receiver = self.receiver(name);
        let body = move |context: Context| {
            let (this, arguments) = (receiver.find(context)?, context.arguments(2)?);
            context.give(this.with(|this| method(context.lua(), this, arguments))??)
        };
        // SAFETY: see the module's docs.
        unsafe { self.callback::<false>(place, name, body) }
    }

    pub(super) fn method_mut<F, A, R>(&mut self, place: Place, name: &str, method: F)
    where
        F: FnMut(&Lua, &mut T, A) -> Result<R> + Send + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti,
    {
        let exclusive = self.exclusive(place, name, method);
        let body = move |context: Context| {
            exclusive.run(context, |method| {
                let (this, arguments) = (exclusive.receiver.find(context)?, context.arguments(2)?);
                context.give(this.with_mut(|this| method(context.lua(), this, arguments))??)
            })
        };
        // SAFETY: see the module's docs.
        unsafe { self.callback::<false>(place, name, body) }
    }

    pub(super) fn method_once<F, A, R>(&mut self, place: Place, name: &str, method: F)
    where
        F: Fn(&Lua, T, A) -> Result<R> + Send + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti,
    {
        let receiver = self.receiver(name);
        let body = move |context: Context| {
            let (this, arguments) = (receiver.find(context)?, context.arguments(2)?);
            context.give(method(context.lua(), this.take().map_err(|error| receiver.blame(error))?, arguments)?)
        };
        // SAFETY: see the module's docs.
        unsafe { self.callback::<false>(place, name, body) }
    }

    pub(super) fn function<F, A, R>(&mut self, place: Place, name: &str, function: F)
    where
        F: Fn(&Lua, A) -> Result<R> + Send + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti,
    {
        // SAFETY: see the module's docs.
        unsafe { self.callback::<false>(place, name, typed(function)) }
    }

    pub(super) fn function_mut<F, A, R>(&mut self, place: Place, name: &str, function: F)
    where
        F: FnMut(&Lua, A) -> Result<R> + Send + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti,
    {
        let exclusive = self.exclusive(place, name, function);
        let body = move |context: Context| {
            exclusive.run(context, |function| context.give(function(context.lua(), context.arguments(1)?)?))
        };
        // SAFETY: see the module's docs.
        unsafe { self.callback::<false>(place, name, body) }
    }

    pub(super) fn async_function<F, A, Fut, R>(&mut self, place: Place, name: &str, function: F)
    where
        F: Fn(Lua, A) -> Fut + Send + 'static,
        A: FromLuaMulti,
        Fut: Future<Output = Result<R>> + Send + 'static,
        R: IntoLuaMulti + 'static,
    {
        // SAFETY: see the module's docs.
        unsafe { self.callback::<true>(place, name, awaited(function)) }
    }

    pub(super) fn async_method<F, Guard: FromLua, A, Fut, R>(&mut self, place: Place, name: &str, method: F)
    where
        F: Fn(Lua, Guard, A) -> Fut + Send + 'static,
        A: FromLuaMulti,
        Fut: Future<Output = Result<R>> + Send + 'static,
        R: IntoLuaMulti + 'static,
    {
        // SAFETY: see the module's docs.
        unsafe { self.callback::<true>(place, name, awaited(move |lua, (this, rest)| method(lua, this, rest))) }
    }

    pub(super) fn async_method_once<F, A, Fut, R>(&mut self, place: Place, name: &str, method: F)
    where
        F: Fn(Lua, T, A) -> Fut + Send + 'static,
        A: FromLuaMulti,
        Fut: Future<Output = Result<R>> + Send + 'static,
        R: IntoLuaMulti + 'static,
    {
        let receiver = self.receiver(name);
        let body = move |context: Context| {
            let (this, arguments) = (receiver.find(context)?, context.arguments(2)?);
            let this = this.take().map_err(|error| receiver.blame(error))?;
            leave_future(context, method(context.lua().clone(), this, arguments))
        };
        // SAFETY: see the module's docs.
        unsafe { self.callback::<true>(place, name, body) }
    }

    pub(super) fn getter<R: IntoLua>(&mut self, name: &str, get: impl Fn(&Lua, &T) -> Result<R> + Send + 'static) {
        let receiver = self.receiver(name);
        let body =
            move |context: Context| context.give(receiver.find(context)?.with(|this| get(context.lua(), this))??);
        // SAFETY: see the module's docs.
        unsafe { self.callback::<false>(Place::Getter, name, body) }
    }

    pub(super) fn setter<F, A: FromLua>(&mut self, name: &str, set: F)
    where
        F: FnMut(&Lua, &mut T, A) -> Result<()> + Send + 'static,
    {
        let exclusive = self.exclusive(Place::Setter, name, set);
        let body = move |context: Context| {
            exclusive.run(context, |set| {
                let (this, value) = (exclusive.receiver.find(context)?, assigned(context, exclusive.receiver.name())?);
                this.with_mut(|this| set(context.lua(), this, value))?.map(|()| 0)
            })
        };
        // SAFETY: see the module's docs.
        unsafe { self.callback::<false>(Place::Setter, name, body) }
    }

    pub(super) fn function_setter<F, A: FromLua>(&mut self, name: &str, set: F)
    where
        F: FnMut(&Lua, AnyUserData, A) -> Result<()> + Send + 'static,
    {
        let exclusive = self.exclusive(Place::Setter, name, set);
        let body = move |context: Context| {
            exclusive.run(context, |set| {
                set(context.lua(), context.arguments(1)?, assigned(context, exclusive.receiver.name())?).map(|()| 0)
            })
        };
        // SAFETY: see the module's docs.
        unsafe { self.callback::<false>(Place::Setter, name, body) }
    }
}
