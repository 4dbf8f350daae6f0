//! What objects are called. Lua gives no name to a function or a class, so each takes that of a variable or a field
//! which holds it. DevTools groups objects by these names.

use super::object_set::ObjectSet;
use super::reach::Reached;
use super::text::decoded;
use foldhash::HashMap;
use perilune_vm::census::Label;
use perilune_vm::object::{Kind, Object};
use perilune_vm::{Event, Proto, Table, Value, Variant, Vm};

/// A longer text is cut.
const LONGEST_TEXT: usize = 256;
/// How many of its fields a table without a class is named by.
const NAMING_FIELDS: usize = 4;

/// Appends a text as a JSON string, after a comma.
pub fn push_json(json: &mut Vec<u8>, text: &[u8]) {
    let mut end = text.len().min(LONGEST_TEXT);
    while end < text.len() && end > LONGEST_TEXT - 3 && text[end] & 0xC0 == 0x80 {
        end -= 1;
    }
    let mut shown = decoded(&text[..end]);
    if end < text.len() {
        shown.to_mut().push_str("...");
    }
    json.extend(b",\n");
    serde_json::to_writer(json, &shown).expect("a vector takes any bytes");
}

/// The snapshot's texts, other than the heap's own strings.
pub struct Texts {
    pub json: Vec<u8>,
    next: usize,
    known: HashMap<Box<[u8]>, usize>,
}

impl Texts {
    pub fn numbered_from(first: usize) -> Texts {
        Texts { json: Vec::new(), next: first, known: HashMap::default() }
    }

    /// For a text that is unlikely to come again.
    pub fn add(&mut self, text: &[u8]) -> usize {
        push_json(&mut self.json, text);
        self.next += 1;
        self.next - 1
    }

    pub fn intern(&mut self, text: &[u8]) -> usize {
        // No more is shown, and a script's name could take any time to hash.
        let text = &text[..text.len().min(LONGEST_TEXT + 1)];
        self.known.get(text).copied().unwrap_or_else(|| {
            self.known.insert(text.into(), self.next);
            self.add(text)
        })
    }
}

pub struct Names {
    /// Metatables, and the tables that are their `__index`.
    classes: ObjectSet,
    /// For those, for prototypes and for natives: what the first holder that was seen calls them.
    given: HashMap<Object, Box<[u8]>>,
    /// The texts that have been made for shapes and for the closures of prototypes.
    made: HashMap<Object, usize>,
}

fn classes_of(vm: &Vm, value: Value) -> impl Iterator<Item = Table> + use<> {
    let metatable = vm.metatable_of(value);
    metatable.into_iter().chain(metatable.and_then(|it| vm.metamethod_in(it, Event::Index).as_table()))
}

pub fn place_of_function(proto: Proto) -> Vec<u8> {
    match proto.bytecode.line_defined {
        0 => proto.short_source(),
        line => [proto.short_source(), format!(":{line}").into_bytes()].concat(),
    }
}

impl Names {
    pub fn new(vm: &Vm, reached: &Reached) -> Names {
        let mut classes = ObjectSet::default();
        let values = reached.others.members().iter().filter_map(|&object| Value::from_object(object));
        values.flat_map(|value| classes_of(vm, value)).for_each(|class| classes.insert(class.object()));
        Names { classes, given: HashMap::default(), made: HashMap::default() }
    }

    /// Learns from a reference to a live object. Only a name with a capital is taken for that of a class.
    pub fn learn(&mut self, label: Label, target: Object) {
        let name = match &label {
            Label::Entry(key) => key.as_bytes(),
            Label::Variable(name) => Some(*name),
            Label::Part(_) | Label::Hidden => None,
        };
        let Some(name @ [first, ..]) = name.filter(|name| name.len() <= LONGEST_TEXT) else { return };
        let named = match Value::from_object(target).map(Value::variant) {
            Some(Variant::Closure(closure)) => closure.proto.object(),
            Some(Variant::Native(_)) => target,
            _ if first.is_ascii_uppercase() && self.classes.find(target).is_some() => target,
            _ => return,
        };
        self.given.entry(named).or_insert_with(|| name.into());
    }

    /// The text for an object that is not a string.
    pub fn of(&mut self, vm: &Vm, texts: &mut Texts, object: Object) -> usize {
        let Some(value) = Value::from_object(object) else {
            return texts.intern(&match (object.kind(), object.as_proto()) {
                (_, Some(proto)) => [b"bytecode (", &place_of_function(proto)[..], b")"].concat(),
                (Kind::Upvalue, _) => b"upvalue cell".to_vec(),
                (Kind::Shape, _) => b"table shape".to_vec(),
                _ => b"string buffer".to_vec(),
            });
        };
        match value.variant() {
            Variant::Closure(closure) => self.of_closure(texts, closure.proto),
            Variant::Native(_) => texts.intern(&[self.given_to_function(object), b" [C]"].concat()),
            Variant::Table(_) if value.raw_equals(vm.globals()) => texts.intern(b"_G"),
            Variant::Table(table) => self.of_class(vm, texts, value).unwrap_or_else(|| self.of_record(texts, table)),
            Variant::Userdata(userdata) => self.of_class(vm, texts, value).unwrap_or_else(|| {
                texts.intern(userdata.class.and_then(|class| class.type_name).unwrap_or("userdata").as_bytes())
            }),
            _ => texts.intern(value.lua_type().name().as_bytes()),
        }
    }

    fn given_to_function(&self, function: Object) -> &[u8] {
        self.given.get(&function).map_or(b"function", |name| name)
    }

    fn of_closure(&mut self, texts: &mut Texts, proto: Proto) -> usize {
        self.made.get(&proto.object()).copied().unwrap_or_else(|| {
            let is_main = proto.bytecode.line_defined == 0;
            let name = if is_main { b"main chunk" } else { self.given_to_function(proto.object()) };
            let text = texts.intern(&[name, b" (", &place_of_function(proto), b")"].concat());
            self.made.insert(proto.object(), text);
            text
        })
    }

    fn of_class(&self, vm: &Vm, texts: &mut Texts, value: Value) -> Option<usize> {
        let declared = vm.metamethod(value, Event::Name);
        let given = || classes_of(vm, value).find_map(|class| Some(&**self.given.get(&class.object())?));
        Some(texts.intern(declared.as_bytes().filter(|name| name.len() <= LONGEST_TEXT).or_else(given)?))
    }

    fn of_record(&mut self, texts: &mut Texts, table: Table) -> usize {
        let shape = table.shape();
        *self.made.entry(shape.object()).or_insert_with(|| {
            let mut keys: Vec<&[u8]> = shape.keys().iter().take(NAMING_FIELDS).map(|key| key.bytes()).collect();
            keys.extend((shape.field_count() > NAMING_FIELDS).then_some(&b"..."[..]));
            let fields = [b"table {", &keys.join(&b", "[..])[..], b"}"].concat();
            texts.intern(if keys.is_empty() { b"table" } else { &fields })
        })
    }
}
