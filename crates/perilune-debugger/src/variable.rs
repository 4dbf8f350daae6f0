//! The variables that a frame can see.

use perilune_vm::debug::Frame;
use perilune_vm::table::COUNT_FIELD;
use perilune_vm::{Result, Table, Thread, Value, Vm};

/// A frame, which is looked for at each use: an evaluation may have resumed or closed its coroutine. The thread must
/// be rooted.
#[derive(Clone, Copy)]
pub struct FrameRef {
    thread: Thread,
    id: u32,
}

/// Where a value is kept. Its objects must be rooted.
#[derive(Clone, Copy)]
pub enum Place {
    /// By its number for [`Frame::local`].
    Local(FrameRef, i64),
    Upvalue(Value, usize),
    Field(Table, Value),
    /// A value that is only shown.
    Nowhere,
}

/// A table of extra arguments may claim any count, but no stack holds more than this.
const MOST_VARARGS: i64 = 1_000_000;

pub struct Variable {
    pub name: Vec<u8>,
    pub value: Value,
    pub place: Place,
}

impl FrameRef {
    pub fn new(thread: Thread, frame: Frame) -> FrameRef {
        FrameRef { thread, id: frame.id() }
    }

    /// A native has no variables, so it stands for the Lua function under it.
    fn find(self) -> Option<Frame> {
        let mut frames = self.thread.frames().skip_while(|frame| frame.id() != self.id);
        frames.find(|frame| frame.function().as_closure().is_some())
    }

    pub fn function(self) -> Option<Value> {
        self.find().map(Frame::function)
    }

    fn numbered(self, vm: &Vm, numbers: impl Iterator<Item = i64>) -> Vec<Variable> {
        let Some(frame) = self.find() else { return Vec::new() };
        let variable = |number| {
            let (name, slot) = frame.local(number, vm.dialect().messages)?;
            Some(Variable { name: name.to_vec(), value: slot.get(), place: Place::Local(self, number) })
        };
        numbers.map_while(variable).collect()
    }

    /// Those in scope that the source names, in the order of their declarations. A named `...` for which no table
    /// has been made is nowhere.
    pub fn locals(self, vm: &Vm) -> Vec<Variable> {
        let mut locals = self.numbered(vm, 1..=u8::MAX.into());
        if let Some((index, false)) = self.vararg_parameter(vm)
            && let Some(local) = locals.get_mut(index).filter(|local| !local.name.starts_with(b"("))
        {
            local.place = Place::Nowhere;
        }
        locals.retain(|local| local.name.first().is_some_and(|&first| first != b'('));
        locals
    }

    /// The index of the local that may name the extra arguments, and whether it holds them.
    fn vararg_parameter(self, vm: &Vm) -> Option<(usize, bool)> {
        let proto = self.function()?.as_closure()?.proto;
        let function = &proto.bytecode;
        let has_one = vm.dialect().names_varargs && function.is_vararg && function.line_defined > 0;
        has_one.then_some((proto.param_count.into(), function.gathers_varargs))
    }

    pub fn varargs(self, vm: &Vm) -> Vec<Variable> {
        let Some((index, true)) = self.vararg_parameter(vm) else {
            return self.numbered(vm, (1..).map(|number| -number));
        };
        let Some(table) = self.numbered(vm, 1..=index as i64 + 1).get(index).and_then(|it| it.value.as_table()) else {
            return Vec::new();
        };
        let count =
            table.entries().find(|(key, _)| key.as_bytes() == Some(COUNT_FIELD)).and_then(|(_, n)| n.as_integer());
        let variable = |key: i64| Variable {
            name: b"(vararg)".to_vec(),
            value: table.get_integer(key),
            place: Place::Field(table, key.into()),
        };
        (1..=count.unwrap_or(0).min(MOST_VARARGS)).map(variable).collect()
    }

    pub fn upvalues(self, vm: &Vm) -> Vec<Variable> {
        self.function().map_or(Vec::new(), |function| upvalues_of(vm, function))
    }

    /// What each name means here is its last variable in this list.
    pub fn visible(self, vm: &mut Vm) -> Vec<Variable> {
        let mut locals = self.locals(vm);
        if let Some(unmade) = locals.iter_mut().find(|local| matches!(local.place, Place::Nowhere)) {
            let values: Vec<Value> = self.varargs(vm).iter().map(|vararg| vararg.value).collect();
            unmade.value = vm.protect(|vm| vm.new_packed(&values)).map_or(Value::NIL, Value::from);
        }
        self.upvalues(vm).into_iter().chain(locals).collect()
    }

    /// A function that uses no global has no `_ENV`, and is taken to have the state's.
    pub fn environment(self, vm: &mut Vm) -> Value {
        self.visible(vm).iter().rfind(|it| it.name == b"_ENV").map_or(vm.globals(), |it| it.value)
    }
}

/// A native's are its own affair, and it may trust them.
pub fn upvalues_of(vm: &Vm, function: Value) -> Vec<Variable> {
    let variable = |index| {
        let (name, value) = vm.upvalue_of(function.as_closure()?.into(), index)?;
        Some(Variable { name: name.to_vec(), value, place: Place::Upvalue(function, index) })
    };
    (0..).map_while(variable).collect()
}

impl Place {
    pub fn set(self, vm: &mut Vm, value: Value) -> Result<()> {
        match self {
            Place::Local(frame, number) => {
                let local = frame.find().and_then(|it| Some((it, it.local(number, vm.dialect().messages)?)));
                let Some((frame, (_, slot))) = local.filter(|(_, (name, _))| number < 0 || !name.starts_with(b"("))
                else {
                    return Err(refuse(vm, "the variable is no longer in scope"));
                };
                vm.set_local(frame, slot, value);
            }
            Place::Upvalue(function, index) => _ = vm.set_upvalue_of(function, index, value),
            Place::Field(table, key) => {
                vm.check_not_frozen(table)?;
                vm.raw_set(table, key, value)?;
            }
            Place::Nowhere => return Err(refuse(vm, "this value is not in a variable, and cannot be set")),
        }
        Ok(())
    }
}

fn refuse(vm: &mut Vm, message: &str) -> perilune_vm::Raised {
    vm.raise_message(perilune_vm::Status::Runtime, message.as_bytes())
}
