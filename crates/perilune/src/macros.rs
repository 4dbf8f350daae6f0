//! What the code that the macros write refers to. None of it is for other code.

#[cfg(feature = "module")]
pub use crate::bridge::open_module;
pub use crate::chunk::capturing::Capturing;
pub use inventory;
#[cfg(feature = "module")]
pub use mlua_sys::lua_State;

use crate::UserDataRegistry;
use std::any::Any;

/// The declarations of one `#[userdata_impl]`. It ignores the registry of any other type.
pub struct Block(pub fn(&mut dyn Any));

inventory::collect!(Block);

pub fn declare_blocks<T: 'static>(registry: &mut UserDataRegistry<T>) {
    inventory::iter::<Block>.into_iter().for_each(|block| block.0(registry));
}
