//! Warnings.

use crate::{Lua, Result};
use std::cell::RefCell;
use std::rc::Rc;

/// The rest of a warning is dropped, since its copy is outside the memory limit.
const MAX_LENGTH: usize = 64 * 1024;

impl Lua {
    /// Sends warnings to `handler` instead of standard error: those of `warn`, control messages such as "@on"
    /// included, and the errors of finalizers.
    pub fn set_warning_function(&self, handler: impl Fn(&str) + Send + 'static) -> Result<()> {
        let (lua, message) = (Lua::clone(&self.state().as_lua()), RefCell::new(Vec::new()));
        let handler = self.create_function(move |_, message: String| {
            handler(&message);
            Ok(())
        })?;
        let warn = move |vm: &mut perilune_vm::Vm, piece: &[u8], continued: bool| {
            let room = MAX_LENGTH - message.borrow().len();
            message.borrow_mut().extend(&piece[..piece.len().min(room)]);
            if !continued {
                // The call fails only if the state is out of memory or is being stopped, which its caller will hear of.
                vm.lend(|_| lua.state().shield(|| drop(handler.call::<()>(String::from_utf8_lossy(&message.take())))));
            }
        };
        self.enter(|context| {
            context.with_vm(|vm| vm.handlers.warn = Some(Rc::new(warn)));
            Ok(())
        })
    }

    /// Drops all warnings from now on.
    pub fn remove_warning_function(&self) {
        let _ = self.enter(|context| Ok(context.with_vm(|vm| vm.handlers.warn.take())));
    }

    /// Emits a warning, or if it is `incomplete` a piece of one, as `warn` does.
    pub fn warning(&self, message: impl AsRef<str>, incomplete: bool) {
        let piece = message.as_ref().as_bytes();
        let _ = self.enter(|context| {
            context.protect(0, |vm| {
                vm.warn(piece, incomplete);
                vm.raise_deferred_error()
            })
        });
    }
}
