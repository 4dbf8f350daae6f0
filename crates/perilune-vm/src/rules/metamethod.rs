//! Metatables and the events that they answer.

use crate::object::flag;
use crate::watch::WatchKey;
use crate::{Str, Table, Value, Variant, Vm};
use perilune_bytecode::number::{ArithOp, Order};

macro_rules! events {
    ($($event:ident $name:literal)*) => {
        /// A field of metatables that the runtime consults.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Event { $($event,)* }

        impl Event {
            pub const COUNT: usize = [$($name,)*].len();
            pub const ALL: [Event; Event::COUNT] = [$(Event::$event,)*];

            pub fn name(self) -> &'static str {
                [$($name,)*][self as usize]
            }
        }
    };
}

// The operators come first, in the order of `ArithOp`.
events! {
    Add "__add" Sub "__sub" Mul "__mul" Mod "__mod" Pow "__pow" Div "__div" IDiv "__idiv"
    BAnd "__band" BOr "__bor" BXor "__bxor" Shl "__shl" Shr "__shr" Unm "__unm" BNot "__bnot"
    Index "__index" NewIndex "__newindex" Gc "__gc" Mode "__mode" Len "__len" Eq "__eq" Lt "__lt" Le "__le"
    Concat "__concat" Call "__call" Close "__close"
    Name "__name" ToString "__tostring" Metatable "__metatable" Pairs "__pairs"
}

impl Event {
    #[inline]
    pub const fn bit(self) -> u32 {
        1 << self as u32
    }
}

impl From<ArithOp> for Event {
    #[inline]
    fn from(op: ArithOp) -> Event {
        Event::ALL[op as usize]
    }
}

impl From<Order> for Event {
    #[inline]
    fn from(order: Order) -> Event {
        if order == Order::Less { Event::Lt } else { Event::Le }
    }
}

impl Table {
    /// False if this metatable certainly lacks the event.
    #[inline]
    pub fn may_have(self, event: Event) -> bool {
        self.shape().events & event.bit() != 0
    }

    /// Whether this table certainly has no metamethod for the event.
    #[inline]
    pub fn lacks_metamethod(self, event: Event) -> bool {
        self.metatable().is_none_or(|metatable| !metatable.may_have(event))
    }
}

impl Vm {
    #[inline]
    pub fn event_name(&self, event: Event) -> Str {
        self.roots.event_names[event as usize]
    }

    pub(crate) fn event_named(&self, name: Str) -> Option<Event> {
        Event::ALL
            .into_iter()
            .take_while(|_| name.bytes().starts_with(b"__"))
            .find(|&event| self.event_name(event) == name)
    }

    #[inline]
    pub fn metatable_of(&self, value: Value) -> Option<Table> {
        match (value.as_table(), value.as_userdata()) {
            (Some(table), _) => table.metatable(),
            (_, Some(userdata)) => userdata.metatable(),
            _ => self.type_metatable(value.lua_type()),
        }
    }

    /// A value's metamethod, or nil.
    #[inline]
    pub fn metamethod(&self, value: Value, event: Event) -> Value {
        self.metatable_of(value).map_or(Value::NIL, |metatable| self.metamethod_in(metatable, event))
    }

    #[inline(always)]
    pub fn metamethod_in(&self, metatable: Table, event: Event) -> Value {
        let index_slot = metatable.shape().index_slot;
        if event == Event::Index && index_slot != u8::MAX {
            metatable.field(index_slot.into())
        } else if metatable.may_have(event) {
            metatable.get_short(self.event_name(event))
        } else {
            Value::NIL
        }
    }

    /// The first operand's metamethod, or else the second's.
    pub(super) fn binary_metamethod(&self, left: Value, right: Value, event: Event) -> Option<Value> {
        [left, right].into_iter().map(|operand| self.metamethod(operand, event)).find(|found| !found.is_nil())
    }

    /// `debug.setmetatable`.
    #[inline]
    pub fn set_metatable(&mut self, value: Value, metatable: Option<Table>) {
        let object = match value.variant() {
            Variant::Table(table) => {
                if table.has_flag(flag::WATCHED) && table.metatable() != metatable {
                    self.fire_watch(WatchKey::Metatable(table));
                }
                table.metatable.set(metatable);
                table.object()
            }
            Variant::Userdata(userdata) => {
                userdata.metatable.set(metatable);
                userdata.object()
            }
            _ => return self.set_type_metatable(value.lua_type(), metatable),
        };
        if let Some(metatable) = metatable {
            self.object_barrier(object, metatable.object());
            self.check_finalizer(object, metatable);
        }
    }
}
