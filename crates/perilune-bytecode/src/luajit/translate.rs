//! One function, instruction by instruction.

use std::sync::Arc;

use super::instruction::Instruction::{self, *};
use super::instruction::Operand;
use super::plan::Plan;
use super::read::{Function, Object, number_constant};
use crate::puc::assemble::{Assembler, Branch, Container, Input, Unary};
use crate::{Constant, LocalInfo, Prototype};

/// Deeper than LuaJIT's compiler can nest functions.
const MAX_DEPTH: u32 = 250;
/// How far ahead the stores of a constructor are looked for.
const LOOKAHEAD: usize = 256;
const ENVIRONMENT: Container = Container::Upvalue(0);

/// The registers that it captures are still numbered as in LuaJIT.
pub struct Translated {
    pub function: Prototype,
    depth: u32,
}

struct Translator {
    out: Assembler,
    plan: Plan,
    objects: Vec<Object>,
    numbers: Vec<u64>,
    children: Vec<Arc<Prototype>>,
    depth: u32,
}

pub fn function(read: Function) -> Option<Translated> {
    let Function { outline, frame_size, mut code, objects, numbers, lines, locals, .. } = read;
    code.last().filter(|last| last.leaves_function())?;
    let mut captured = [false; 256];
    for object in &objects {
        let Object::Child(child) = object else { continue };
        child.function.upvalues.iter().for_each(|it| captured[usize::from(it.index)] |= it.in_stack);
    }
    let plan = Plan::new(&mut code, outline.param_count.into(), &captured)?;
    let out = Assembler::new(outline, captured.contains(&true));
    let mut translator = Translator { out, plan, objects, numbers, children: Vec::new(), depth: 0 };
    let mut positions = Vec::new();
    for pc in 0..code.len() {
        positions.push(translator.out.label());
        translator.plan.reach(pc)?;
        translator.out.line = lines.get(pc).copied().unwrap_or(0);
        translator.out.scratch = translator.plan.renumbered(frame_size);
        // A test has taken the jump after it along.
        if pc == 0 || !code[pc - 1].is_test() {
            translator.instruction(&code[pc..], pc)?;
        }
    }
    positions.push(translator.out.label());
    let position = |pc: u32| positions.get(pc as usize).copied();
    let placed =
        |it: LocalInfo| Some(LocalInfo { start_pc: position(it.start_pc)?, end_pc: position(it.end_pc)?, ..it });
    let locals = locals.into_iter().map(placed).collect::<Option<_>>()?;
    let Translator { out, children, depth, .. } = translator;
    let function = out.finish(|function| (function.children, function.locals) = (children, locals))?;
    (depth < MAX_DEPTH).then_some(Translated { function, depth: depth + 1 })
}

impl Translator {
    fn input(&self, operand: Operand) -> Option<Input> {
        Some(Input::Constant(match operand {
            Operand::Register(register) => return Some(Input::Register(self.plan.renumbered(register))),
            Operand::Object(index) => match self.objects.get(index)? {
                Object::Constant(constant) => constant.clone(),
                _ => return None,
            },
            Operand::Number(index) => number_constant(*self.numbers.get(index)?),
            Operand::Integer(integer) => Constant::Integer(integer.into()),
            Operand::Primitive(0) => Constant::Nil,
            Operand::Primitive(code) => Constant::Boolean(code == 2),
        }))
    }

    fn take_object(&mut self, index: usize) -> Option<Object> {
        Some(std::mem::replace(self.objects.get_mut(index)?, Object::Used))
    }

    /// `code` starts with the instruction at `pc`.
    fn instruction(&mut self, code: &[Instruction], pc: usize) -> Option<()> {
        let at = |register| self.plan.renumbered(register);
        let container = |table: Option<usize>| table.map_or(ENVIRONMENT, |table| Container::Register(at(table)));
        let branch = |jumps_if| match code.get(1)? {
            Jump { to, .. } => Some(Branch { jumps_if, label: *to }),
            _ => None,
        };
        match code[0] {
            IfOrdered { order, left, right, jumps_if } => {
                self.out.if_ordered(order, at(left), at(right), branch(jumps_if)?)
            }
            IfEqual { left, right, jumps_if } => self.out.if_equal(at(left), &self.input(right)?, branch(jumps_if)?),
            IfTrue { value, copy, jumps_if } => self.out.if_true(at(value), copy.map(at), branch(jumps_if)?),
            Load { target, source } => self.out.load(at(target), &self.input(source)?),
            LoadNil { first, last } => self.out.load_nil(at(first), last - first),
            Not { target, operand } => self.out.unary(Unary::Not, at(target), at(operand)),
            Minus { target, operand } => self.out.unary(Unary::Minus, at(target), at(operand)),
            Length { target, operand } => self.out.unary(Unary::Length, at(target), at(operand)),
            Arithmetic { op, target, left, right } => {
                self.out.arithmetic(op, at(target), &self.input(left)?, &self.input(right)?)
            }
            Concat { target, first, last } => {
                self.out.concatenate(at(first), last - first + 1);
                self.out.load(at(target), &Input::Register(at(first)));
            }
            GetUpvalue { target, index } => self.out.get_upvalue(at(target), index + 1),
            SetUpvalue { index, value } => self.out.set_upvalue(index + 1, &self.input(value)?),
            Close { level, to } => {
                self.out.close(at(level));
                if to != pc + 1 {
                    self.out.jump(to);
                }
            }
            Closure { target, child } => self.closure(at(target), child, pc)?,
            NewTable { target, items, keys } => self.build(at(target), pc, |out, it| out.new_table(it, items, keys)),
            CopyTable { target, template } => self.copy_table(target, template, &code[1..], pc)?,
            Get { target, table, key } => self.out.get(at(target), container(table), &self.input(key)?),
            Set { table, key, value } => self.out.set(container(table), &self.input(key)?, &Input::Register(at(value))),
            Method { target, object, name } => self.out.method(at(target), at(object), &self.input(name)?),
            SetList { first, start } => {
                self.out.set_list(at(first - 1), (*self.numbers.get(start)? as u32).checked_sub(1)? as usize, None)
            }
            Call { function, arguments, results } => self.out.call(at(function), arguments, results),
            TailCall { function, arguments } => self.out.tail_call(at(function), arguments),
            Varargs { first, count } => self.out.varargs(at(first), count),
            Return { first, count } => self.out.give_back(at(first), count),
            BeginNumericLoop { base } => self.out.begin_numeric_loop(at(base)),
            EndNumericLoop { .. } => self.out.end_loop(None)?,
            BeginGenericLoop { variables, .. } => self.out.begin_generic_loop(at(variables - 3)),
            CallIterator { count, .. } => self.out.end_loop(Some(count))?,
            Jump { to, .. } => self.out.jump(to),
            EndGenericLoop { .. } | Mark { .. } => {}
        }
        Some(())
    }

    /// Makes an object in `target`, by way of a free register if any after that one may be in use.
    fn build(&mut self, target: usize, pc: usize, make: impl FnOnce(&mut Assembler, usize)) {
        let place = if self.plan.writes_top[pc] { target } else { self.out.scratch };
        self.out.scratch = place + 1;
        make(&mut self.out, place);
        self.out.load(target, &Input::Register(place));
    }

    fn closure(&mut self, target: usize, child: usize, pc: usize) -> Option<()> {
        let Object::Child(child) = self.take_object(child)? else { return None };
        let (mut function, index) = (child.function, self.children.len());
        for upvalue in function.upvalues.iter_mut().filter(|upvalue| upvalue.in_stack) {
            upvalue.index = self.plan.renumbered(upvalue.index.into()).try_into().ok()?;
            // A local function captures its register before that has a value.
            if usize::from(upvalue.index) == target && !self.plan.writes_top[pc] {
                self.out.load_nil(target, 0);
            }
        }
        self.depth = self.depth.max(child.depth);
        self.children.push(Arc::new(function));
        self.build(target, pc, |out, place| out.closure(place, index));
        Some(())
    }

    /// A template has only the constants. The table gets room for what the code that `follows` stores too.
    fn copy_table(&mut self, target: usize, template: usize, follows: &[Instruction], pc: usize) -> Option<()> {
        let Object::Template { items, mut entries } = self.take_object(template)? else { return None };
        let (zeroth, items) = items.split_first().unwrap_or((&Constant::Nil, &[]));
        entries.push((Constant::Integer(0), zeroth.clone()));
        entries.retain(|(_, value)| *value != Constant::Nil);
        let (mut size, mut keys) = (items.len(), entries.len());
        let is_part =
            |it: &&Instruction| !it.leaves_function() && (it.written().is_empty() || it.written().start > target);
        for instruction in follows.iter().take(LOOKAHEAD).take_while(is_part) {
            match *instruction {
                Set { table, .. } if table != Some(target) => {}
                Set { key: Operand::Integer(key), .. } => size += usize::from(key as usize == size + 1),
                Set { key: Operand::Object(_), .. } => keys += 1,
                _ => {}
            }
        }
        self.build(self.plan.renumbered(target), pc, |out, table| {
            out.new_table(table, size, keys);
            out.fill_list(table, items);
            for (key, value) in entries {
                out.scratch = table + 1;
                out.set(Container::Register(table), &Input::Constant(key), &Input::Constant(value));
            }
        });
        Some(())
    }
}
