//! Calling a cdata: a C function, a ctype, or whatever has `__call` in its metatype.

use super::cdata::Place;
use super::memory::Address;
use super::number::CNumber;
use super::write::Conversion;
use super::{Cdata, Fault, Ffi, Result};
use crate::abi::{Interface, REGISTER_FRAME};
use crate::types::{Kind, SignatureId, TypeId};
use perilune_os::system_error;
use perilune_vm::{Event, Leaf, NativeInfo, Tag, Value, Vm};
use smallvec::SmallVec;
use std::rc::Rc;

pub static CALL: NativeInfo = NativeInfo::new(call).with_leaf(construct_leaf);

/// Words for arguments and the result, aligned for any of them.
type Frame = SmallVec<[u128; REGISTER_FRAME.div_ceil(2)]>;

enum Callee {
    Function(SignatureId, Address),
    Constructor(TypeId),
    Metamethod(Value),
}

impl Ffi<'_> {
    #[inline]
    fn callee(&mut self, value: Value) -> Result<Callee> {
        let cdata = Cdata::from_value(value).ok_or_else(|| Fault::Argument(1, "cdata expected".into()))?;
        let Some(place) = self.place(value) else {
            return Ok(self.custom_constructor(cdata.ty()).map_or(Callee::Constructor(cdata.ty()), Callee::Metamethod));
        };
        if let Some(code) = self.target(place)
            && let Kind::Function(signature) = self.types.kind(code.ty)
        {
            return Ok(Callee::Function(signature, code.address));
        }
        let not_callable =
            || Fault::new(format!("'{}' is not callable", self.types.name(self.metatype_owner(place.ty))));
        self.metamethod(place.ty, Event::Call).map(Callee::Metamethod).ok_or_else(not_callable)
    }

    /// What the C function that the current frame calls gives, if anything.
    pub(super) fn result_of_callee(&mut self) -> Option<TypeId> {
        let Ok(Callee::Function(signature, _)) = self.callee(self.vm.argument(1)) else { return None };
        Some(self.types.signature(signature).result).filter(|&ty| self.types.kind(ty) != Kind::Void)
    }

    #[inline]
    pub(super) fn custom_constructor(&self, ty: TypeId) -> Option<Value> {
        Some(self.metatype(ty)?.get_short(self.metatypes.names?.constructor)).filter(|method| !method.is_nil())
    }

    pub(super) fn cannot_pass(&self, ty: TypeId) -> Fault {
        Fault::new(format!("cannot pass '{}' by value", self.types.name(ty)))
    }

    fn interface(&mut self, id: SignatureId) -> Result<Rc<Interface>> {
        if let Some(interface) = self.interfaces.get(&id) {
            return Ok(interface.clone());
        }
        let signature = self.types.signature(id);
        let fixed = signature.variadic.then_some(signature.parameters.len());
        let interface = Interface::new(&self.types, signature.result, &signature.parameters, fixed);
        let interface = Rc::new(interface.map_err(|ty| self.cannot_pass(ty))?);
        self.interfaces.insert(id, interface.clone());
        Ok(interface)
    }

    /// The type in which a value goes to `...`.
    fn promoted(&mut self, value: Value) -> TypeId {
        let Some(place) = self.place(value) else {
            return match CNumber::from_lua(value) {
                Some(CNumber::Signed(_)) if self.vm.dialect().has_integer_subtype => TypeId::I64,
                Some(_) => TypeId::DOUBLE,
                None if matches!(value.tag(), Tag::True | Tag::False) => TypeId::I32,
                None => self.pointer_to(TypeId::CONST_BYTE),
            };
        };
        match self.types.kind(self.types.underlying(place.ty)) {
            Kind::Bool { .. } | Kind::Integer { size: ..4, .. } => TypeId::I32,
            Kind::Float { size: 4 } => TypeId::DOUBLE,
            Kind::Array { element, .. } => self.pointer_to(element),
            Kind::Record(_) | Kind::Function(_) => self.pointer_to(place.ty),
            _ => place.ty,
        }
    }

    #[inline]
    fn fill_frame(&mut self, id: SignatureId, arguments: &[Value], frame: &mut Frame) -> Result<Rc<Interface>> {
        let signature = self.types.signature(id);
        let (result, fixed) = (signature.result, signature.parameters.len());
        if arguments.len() < fixed || arguments.len() > fixed && !signature.variadic {
            return Err(Fault::new("wrong number of arguments for function call"));
        }
        let mut types = SmallVec::<[TypeId; 16]>::from_slice(&signature.parameters);
        let interface = if arguments.len() == fixed {
            self.interface(id)?
        } else {
            types.extend(arguments[fixed..].iter().map(|&value| self.promoted(value)));
            Rc::new(Interface::new(&self.types, result, &types, Some(fixed)).map_err(|ty| self.cannot_pass(ty))?)
        };
        frame.resize(interface.frame_words.div_ceil(2), 0);
        let words = frame.as_mut_ptr().cast::<u64>();
        for (index, (&ty, &value)) in types.iter().zip(arguments).enumerate() {
            let address = Address::of(words.wrapping_add(interface.arguments[index]));
            self.write_widened(Place { ty, address }, value).map_err(|fault| fault.in_argument(index + 1))?;
        }
        Ok(interface)
    }

    /// Stores an argument or result as calls take it: a scalar fills a word.
    #[inline]
    pub(super) fn write_widened(&mut self, place: Place, value: Value) -> Result<()> {
        match self.types.scalar(place.ty) {
            Some(scalar) => {
                let word = self.word(place.ty, scalar, value, Conversion::Implicit)?;
                place.address.store(crate::types::Scalar::U64, word);
                Ok(())
            }
            None => self.write(place, value),
        }
    }
}

fn call(vm: &mut Vm) -> perilune_vm::Result<usize> {
    match Ffi::run(vm, |ffi| ffi.callee(ffi.vm.argument(1)))? {
        Callee::Function(signature, code) => call_function(vm, signature, code).map_err(|fault| {
            // A C function has no Lua frame, so its errors belong to the caller.
            let raised = fault.raise(vm);
            vm.pop_frame();
            raised
        }),
        Callee::Constructor(ty) => Ffi::give(vm, |ffi| ffi.construct(ty, &ffi.vm.held_frame_values()[1..])),
        Callee::Metamethod(method) => vm.pass_call_to(method),
    }
}

fn construct_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    let ctype = Cdata::from_value(call.argument(1)).filter(|cdata| cdata.is_ctype())?;
    let mut ffi = Ffi::new(vm);
    let values = &call.arguments()[1..];
    if ffi.custom_constructor(ctype.ty()).is_some() || values.iter().any(|value| may_make_callback(*value)) {
        return None;
    }
    call.give(ffi.construct(ctype.ty(), values).ok()?)
}

/// A leaf leaves such a value to the general form, since making a callback cannot be taken back.
pub fn may_make_callback(value: Value) -> bool {
    value.is_function() || value.tag() == Tag::Table
}

/// The arguments stay on the Lua stack, which keeps them alive during the call.
fn call_function(vm: &mut Vm, signature: SignatureId, code: Address) -> Result<usize> {
    unsafe extern "C-unwind" fn run(interface: &Interface, function: usize, frame: *mut u64) {
        // SAFETY: as where this is called.
        system_error::lend(|| unsafe { interface.call(function, frame) })
    }
    if code == Address::NULL {
        return Err(Fault::new("attempt to call a NULL function pointer"));
    }
    let (mut ffi, mut frame) = (Ffi::new(vm), Frame::new());
    let interface = ffi.fill_frame(signature, &ffi.vm.held_frame_values()[1..], &mut frame)?;
    let words = frame.as_mut_ptr().cast::<u64>();
    ffi.callbacks.calls_in_progress += 1;
    drop(ffi);
    // SAFETY: the frame was filled for this interface, and the script vouches for its declaration of the function.
    let outcome = unsafe {
        vm.call_out(run as *const () as usize, [Rc::as_ptr(&interface) as usize, code.0 as usize, words as usize])
    };
    let mut ffi = Ffi::new(vm);
    ffi.callbacks.calls_in_progress -= 1;
    ffi.raise_callback_failure()?;
    outcome?;
    let ty = ffi.types.signature(signature).result;
    if ffi.types.kind(ty) == Kind::Void {
        return Ok(0);
    }
    let result = ffi.read_temporary(Place { ty, address: Address::of(words.wrapping_add(interface.result)) })?;
    Ok(ffi.vm.give(result)?)
}
