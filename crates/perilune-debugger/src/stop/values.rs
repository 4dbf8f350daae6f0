//! The values of a stopped program: scopes, what is inside tables, evaluating and setting.

use super::{Handle, Stop, anchor};
use crate::variable::{FrameRef, Place, Variable, upvalues_of};
use crate::{Outcome, preview, printable};
use perilune_vm::{Table, Value, Variant, Vm};
use std::ops::Range;

/// A list that the client has not asked for in pages is cut here, and ends in a row that holds the rest.
const PAGE: usize = 500;

/// A group of a frame's variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScopeKind {
    /// With `...`, and at a stop on an error, `(error)`.
    Locals,
    /// The variables of enclosing functions that this one uses.
    Upvalues,
    /// The frame's environment.
    Globals,
}

/// A group of variables, and its handle for [`Stop::children`].
pub struct Scope {
    /// Which it is.
    pub kind: ScopeKind,
    /// Good until the program goes on.
    pub handle: u32,
}

/// A value, described.
#[derive(Default)]
pub struct ValueView {
    /// Of its variable or its key.
    pub name: String,
    /// One line.
    pub text: String,
    /// As `type` gives it.
    pub type_name: &'static str,
    /// For [`Stop::children`], or zero if it has none.
    pub handle: u32,
    /// How many of the children are a sequence.
    pub items: usize,
}

/// Which children of a value to list.
#[derive(Clone, Debug)]
pub enum Selection {
    /// The items and then the rest.
    All(Option<Range<usize>>),
    /// Those of the sequence.
    Items(Option<Range<usize>>),
    /// All but those.
    Named(Option<Range<usize>>),
}

#[derive(Clone, Copy)]
enum Contents {
    Locals(FrameRef),
    Upvalues(FrameRef),
    Varargs(FrameRef),
    Of(Value),
}

#[derive(Clone, Copy)]
pub(super) struct Container {
    contents: Contents,
    /// Where a new value for a child is evaluated.
    frame: Option<FrameRef>,
    /// How many children come before those of this page.
    skipped: usize,
}

fn item_count(contents: Contents) -> usize {
    let Contents::Of(value) = contents else { return 0 };
    // A border may lie far beyond a few scattered keys.
    let count = |table: Table| (1..).take_while(|&index| !table.get_integer(index).is_nil()).count();
    value.as_table().map_or(0, count)
}

fn shown(name: &str, value: Value) -> Variable {
    Variable { name: name.into(), value, place: Place::Nowhere }
}

fn field(vm: &mut Vm, table: Table, (key, value): (Value, Value)) -> Variable {
    Variable { name: preview::key(vm, key).into(), value, place: Place::Field(table, key) }
}

/// The entries outside the sequence: numbers first, then strings, each in order.
fn other_entries(table: Table, items: usize) -> Vec<(Value, Value)> {
    let is_item = |key: Value| key.as_integer().is_some_and(|index| (1..=items as i64).contains(&index));
    let mut entries: Vec<_> = table.entries().filter(|&(key, _)| !is_item(key)).collect();
    let number = |key: &Value| key.as_float().or(key.as_integer().map(|it| it as f64)).unwrap_or(f64::NAN);
    entries.sort_by(|(left, _), (right, _)| {
        number(left).total_cmp(&number(right)).then_with(|| left.as_bytes().cmp(&right.as_bytes()))
    });
    entries
}

impl Stop<'_> {
    fn new_container(&mut self, contents: Contents, frame: Option<FrameRef>) -> u32 {
        self.new_handle(Handle::Container(Container { contents, frame, skipped: 0 }))
    }

    fn container(&self, handle: u32) -> Outcome<Container> {
        match self.handle(handle) {
            Some(&Handle::Container(container)) => Ok(container),
            _ => Err(format!("there are no variables with the reference {handle} at this stop")),
        }
    }

    /// The groups of a frame's variables.
    pub fn scopes(&mut self, frame: u32) -> Outcome<Vec<Scope>> {
        let frame = self.frame(frame)?;
        let environment = frame.environment(self.vm);
        self.anchor(environment)?;
        let scopes = [
            (ScopeKind::Locals, Contents::Locals(frame)),
            (ScopeKind::Upvalues, Contents::Upvalues(frame)),
            (ScopeKind::Globals, Contents::Of(environment)),
        ];
        Ok(scopes.map(|(kind, contents)| Scope { kind, handle: self.new_container(contents, Some(frame)) }).into())
    }

    /// The children that are not a table's entries.
    fn variables(&self, contents: Contents) -> Vec<Variable> {
        let vm = &*self.vm;
        let mut variables = match contents {
            Contents::Locals(frame) => {
                let mut locals = frame.locals(vm);
                locals.retain(|local| !matches!(local.place, Place::Nowhere));
                for index in 0..locals.len() {
                    let hiders = locals[index + 1..].iter().filter(|it| it.name == locals[index].name).count();
                    if hiders > 0 {
                        locals[index].name.extend(format!(" (shadowed {hiders})").bytes());
                    }
                }
                locals.extend(frame.varargs(vm).first().map(|_| shown("...", Value::NIL)));
                locals.extend(self.error.map(|error| shown("(error)", error)));
                locals
            }
            Contents::Upvalues(frame) => frame.upvalues(vm),
            Contents::Varargs(frame) => (frame.varargs(vm).into_iter().zip(1..))
                .map(|(vararg, index)| Variable { name: format!("[{index}]").into(), ..vararg })
                .collect(),
            Contents::Of(value) => match value.variant() {
                Variant::Table(_) | Variant::Userdata(_) if !value.is_c_data() => {
                    vm.metatable_of(value).map(|table| shown("(metatable)", table.into())).into_iter().collect()
                }
                _ => upvalues_of(vm, value),
            },
        };
        variables.retain(|it| it.name != b"_ENV" || matches!(it.place, Place::Local(..)));
        variables
    }

    /// Some of the children, and how many there are. This is not a safepoint.
    fn list(&mut self, contents: Contents, wanted: Range<usize>) -> (Vec<Variable>, usize) {
        let (items, variables) = (item_count(contents), self.variables(contents));
        let (mut listed, mut count) = (Vec::new(), items);
        if let Contents::Of(value) = contents
            && let Some(table) = value.as_table()
        {
            let others = other_entries(table, items);
            count += others.len();
            let entry = |index: usize| match index.checked_sub(items) {
                Some(other) => others[other],
                None => ((index as i64 + 1).into(), table.get_integer(index as i64 + 1)),
            };
            listed.extend((wanted.start..wanted.end.min(count)).map(|index| field(self.vm, table, entry(index))));
        }
        let total = count + variables.len();
        listed.extend(variables.into_iter().zip(count..).filter(|(_, index)| wanted.contains(index)).map(|it| it.0));
        (listed, total)
    }

    /// What is in a scope, a table or a function's upvalues.
    pub fn children(&mut self, handle: u32, selection: Selection) -> Outcome<Vec<ValueView>> {
        let container = self.container(handle)?;
        let items = item_count(container.contents);
        let (first, end, page) = match selection {
            Selection::All(page) => (container.skipped, usize::MAX, page),
            Selection::Items(page) => (container.skipped, items, page),
            Selection::Named(page) => (container.skipped.max(items), usize::MAX, page),
        };
        let Range { start, end: last } = page.clone().unwrap_or(0..PAGE);
        let wanted = first.saturating_add(start)..first.saturating_add(last).min(end);
        let (children, total) = self.list(container.contents, wanted.clone());
        // Describing one may run code that drops the others.
        children.iter().try_for_each(|child| self.anchor(child.value))?;
        let mut views: Vec<_> = children.iter().map(|child| self.describe_child(container, child)).collect();
        if let (None, left @ 1..) = (page, total.min(end).saturating_sub(wanted.end)) {
            let handle = self.new_handle(Handle::Container(Container { skipped: wanted.end, ..container }));
            views.push(ValueView { name: "(more)".into(), text: format!("{left} more"), handle, ..Default::default() });
        }
        Ok(views)
    }

    fn describe_child(&mut self, container: Container, child: &Variable) -> ValueView {
        let view = match container.contents {
            Contents::Locals(frame) if child.name == b"..." => {
                let varargs = frame.varargs(self.vm).len();
                let handle = self.new_container(Contents::Varargs(frame), Some(frame));
                ValueView {
                    text: format!("{varargs} value{}", if varargs == 1 { "" } else { "s" }),
                    handle,
                    ..Default::default()
                }
            }
            _ => self.describe(child.value, container.frame, preview::BRIEF),
        };
        ValueView { name: printable(&child.name), ..view }
    }

    /// The value has been anchored.
    fn describe(&mut self, value: Value, frame: Option<FrameRef>, most: usize) -> ValueView {
        let contents = Contents::Of(value);
        let has_children = value.as_table().is_some() || !self.variables(contents).is_empty();
        ValueView {
            name: String::new(),
            text: preview::of(self.vm, value, most),
            type_name: value.type_name(),
            handle: if has_children { self.new_container(contents, frame) } else { 0 },
            items: item_count(contents),
        }
    }

    fn run(&mut self, frame: Option<FrameRef>, code: &str) -> Outcome<Vec<Value>> {
        let keep = |vm: &mut Vm, values: &[Value]| {
            values.iter().try_for_each(|&value| anchor(vm, &mut self.anchors, value)).map(|()| values.to_vec())
        };
        self.session.evaluator.evaluate(self.vm, frame, code, keep)?
    }

    /// Runs an expression or statements in a frame, or among the globals, and describes each result.
    pub fn evaluate(&mut self, frame: Option<u32>, code: &str) -> Outcome<Vec<ValueView>> {
        let frame = frame.map(|id| self.frame(id)).transpose()?;
        Ok(self.run(frame, code)?.into_iter().map(|value| self.describe(value, frame, preview::FULL)).collect())
    }

    /// Gives the child that is shown as `name` the value of an expression.
    pub fn set(&mut self, handle: u32, name: &str, expression: &str) -> Outcome<ValueView> {
        let Container { contents, frame, .. } = self.container(handle)?;
        let value = self.run(frame, &format!("({expression})"))?.first().copied().unwrap_or(Value::NIL);
        let child = self.list(contents, 0..usize::MAX).0.into_iter().find(|child| printable(&child.name) == name);
        let place = child.ok_or_else(|| format!("there is no variable '{name}' here"))?.place;
        self.vm.protect(|vm| place.set(vm, value)).map_err(|failure| preview::as_message(self.vm, failure.value))?;
        Ok(self.describe(value, frame, preview::BRIEF))
    }
}
