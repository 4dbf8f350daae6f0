//! Random sequences of API calls under collector stress. `SEEDS` sets how many.
//!
//! Any call may fail, but none may crash. Every table and string carries a mark of its own, so an object that was
//! freed too early shows even where a sanitizer cannot see it, inside the collector's blocks.

use crate::Witness;
use fastrand::Rng;
use perilune::{
    AnyUserData, AsyncThread, CompiledChunk, Dialect, Error, Function, HookTriggers, Lua, MultiValue, ObjectLike,
    RegistryKey, Result, StdLib, Table, Thread, ThreadTriggers, Tracer, UserData, UserDataFields, UserDataMethods,
    UserDataRef, Value, VmState,
};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::task::{Context, Waker};
use std::time::{Duration, Instant};

const STEPS: usize = 250;
const POOL_SIZE: usize = 24;

const SCRIPTS: [&str; 12] = [
    "return ...",
    "local a, b = ... return a(b)",
    "return pcall(...)",
    "local a, b = ... a[b] = a return a[b]",
    "local a, b = ... a.held = b return a:swap(a.held)",
    "error((...))",
    "local kept = { ... } return function(...) return kept[1], ... end",
    "local a = ... for _ = 1, 3 do a = coroutine.yield(a, { a }) end return a",
    "local a, b = ... return coroutine.wrap(function() return a(b) end)()",
    "local a, b = ... setmetatable({}, { __gc = function() a(b) end })",
    "local a, b = ... local _ <close> = setmetatable({}, { __close = function() a(b) end }) coroutine.yield()",
    "local a, b = ... for _ = 1, 40 do b = { pcall(a, b) } end collectgarbage('step') return b",
];

/// The only panic that may come out of a step.
struct Planned;

struct Holder {
    held: Value,
    /// How often it reports what it holds. Only once is right.
    reports: usize,
    _witness: Witness,
}

impl UserData for Holder {
    fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
        fields.add_field_method_get("held", |_, this| Ok(this.held.clone()));
        fields.add_field_method_set("held", |_, this, held| {
            this.held = held;
            Ok(())
        });
    }

    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_method_mut("swap", |lua, this, new| lua.gc_step().map(|_| std::mem::replace(&mut this.held, new)));
        methods.add_method_mut("relay", |_, this, arguments: MultiValue| call(&this.held.clone(), arguments));
        methods.add_method_once("finish", |_, this, ()| Ok(this.held));
        methods.add_meta_method("__call", |_, this, arguments: MultiValue| call(&this.held, arguments));
    }

    fn trace(&self, tracer: &mut Tracer) {
        (0..self.reports).for_each(|_| tracer.visit(&self.held));
    }
}

fn call(function: &Value, arguments: MultiValue) -> Result<MultiValue> {
    function.as_function().map_or(Ok(arguments.clone()), |function| function.call(arguments))
}

struct World {
    random: Rng,
    states: [Lua; 2],
    /// Each value, with the state that it came from and the mark that it must still have.
    pool: Vec<(usize, Value, Option<String>)>,
    guards: Vec<UserDataRef<Holder>>,
    tasks: Vec<AsyncThread<MultiValue>>,
    keys: Vec<RegistryKey>,
    compiled: Option<CompiledChunk>,
    witness: Witness,
    successes: usize,
}

fn new_state(random: &mut Rng) -> Lua {
    let builder = Lua::builder().libraries(StdLib::COROUTINE | StdLib::STRING).gc_stress(true);
    let builder = builder
        .thread_pool_size(2)
        .dialect([Dialect::LuaJit, Dialect::Lua55, Dialect::Lua54, Dialect::Lua54][usize::from(random.u8(..4))]);
    let lua = if random.bool() { builder.sandboxed() } else { builder }.build().unwrap();
    // Some combinations never end, such as a message handler whose `__close` fails too.
    lua.set_time_limit(Duration::from_millis(200)).unwrap();
    // Any function may be called with anything, so none may reach outside the state.
    ["print", "warn", "dofile", "loadfile"].into_iter().for_each(|name| lua.globals().set(name, Value::Nil).unwrap());
    lua
}

impl World {
    /// Nearly always a value of the given state.
    fn pick(&mut self, state: usize, is_wanted: impl Fn(&Value) -> bool) -> Value {
        let any_state = self.random.u8(..30) == 0;
        let fitting = self.pool.iter().filter(|(owner, value, _)| (any_state || *owner == state) && is_wanted(value));
        self.random.choice(fitting.collect::<Vec<_>>()).map_or(Value::Nil, |(_, value, _)| value.clone())
    }

    fn pick_as<T: Clone>(&mut self, state: usize, view: fn(&Value) -> Option<&T>) -> Result<T> {
        view(&self.pick(state, |value| view(value).is_some())).cloned().ok_or_else(|| Error::runtime("there is none"))
    }

    fn keep(&mut self, state: usize, value: impl Into<Value>, mark: Option<String>) {
        self.pool.push((state, value.into(), mark));
        if self.pool.len() > POOL_SIZE {
            self.pool.swap_remove(self.random.usize(..POOL_SIZE));
        }
    }

    fn new_function(&mut self, lua: &Lua, captured: Value) -> Result<Function> {
        let witness = self.witness.clone();
        match self.random.u8(..12) {
            0 => lua.create_function(|_, ()| -> Result<()> { resume_unwind(Box::new(Planned)) }),
            1 => lua.create_function(move |_, ()| Err::<(), _>(Error::from_value(captured.clone()))),
            2 => lua.create_function(move |lua, rest| lua.gc_collect().and_then(|()| call(&captured, rest))),
            3 => lua.create_function(move |_, (text, rest): (String, MultiValue)| Ok((witness.clone(), text, rest))),
            4 => lua.create_async_function(|_, arguments: MultiValue| async { Ok(arguments) }),
            5 => lua.create_async_function(|lua, values: MultiValue| async move {
                lua.yield_with::<MultiValue>(values).await
            }),
            _ => lua.load(SCRIPTS[self.random.usize(..SCRIPTS.len())]).into_function(),
        }
    }

    fn step(&mut self) -> Result<()> {
        let state = usize::from(self.random.u8(..5) == 0);
        let lua = &self.states[state].clone();
        let [first, second] = [(); 2].map(|()| self.pick(state, |_| true));
        let arguments = MultiValue::from(vec![first.clone(), second.clone()]);
        let mark = self.random.u64(..).to_string().repeat(self.random.usize(1..5));
        let mut results = MultiValue::new();
        match self.random.u8(..36) {
            0 => self.keep(state, lua.create_string(&mark)?, Some(mark)),
            1 => self.keep(state, lua.create_table_from([("mark", mark.as_str())])?, Some(mark)),
            2..=4 => results.push_back(self.new_function(lua, first)?.into()),
            5 => {
                let (reports, _witness) = ([1, 1, 1, 0, 3][self.random.usize(..5)], self.witness.clone());
                results.push_back(lua.create_userdata(Holder { held: first, reports, _witness })?.into());
            }
            6 => results.push_back(lua.create_thread(self.pick_as(state, Value::as_function)?)?.into()),
            7 => self.pick_as(state, Value::as_table)?.set(first, second)?,
            8 => results.push_back(self.pick_as(state, Value::as_table)?.get(first)?),
            9 => {
                let table: Table = self.pick_as(state, Value::as_table)?;
                results = table
                    .pairs()
                    .take(3)
                    .map(|entry| entry.map(|(_, value): (Value, Value)| value))
                    .collect::<Result<_>>()?;
            }
            10 => {
                let event = ["__index", "__newindex", "__gc", "__len", "__tostring"][self.random.usize(..5)];
                let metatable = lua.create_table_from([(event, self.pick_as(state, Value::as_function)?)])?;
                self.pick_as(state, Value::as_table)?.set_metatable(Some(metatable))?;
            }
            11..=13 => results = self.pick_as(state, Value::as_function)?.call(arguments)?,
            14 => results = self.pick_as(state, Value::as_thread)?.resume(arguments)?,
            15 => drop(self.pick_as(state, Value::as_thread)?.resume_for::<MultiValue>(Duration::ZERO, arguments)?),
            16 => {
                let thread: Thread = self.pick_as(state, Value::as_thread)?;
                if self.random.bool() {
                    thread.close()?
                } else {
                    thread.reset(self.pick_as(state, Value::as_function)?)?
                }
            }
            17 => {
                let userdata: AnyUserData = self.pick_as(state, Value::as_userdata)?;
                match self.random.u8(..4) {
                    0 => results.push_back(userdata.take::<Holder>()?.held),
                    1 => self.guards.push(userdata.borrow()?),
                    _ => results = userdata.call_method("swap", first)?,
                }
            }
            18 => results.extend(self.guards.pop().map(|guard| guard.held.clone())),
            19 => {
                let function: Function = self.pick_as(state, Value::as_function)?;
                let mut lent = Holder { held: first, reports: 1, _witness: self.witness.clone() };
                results = lua.scope(|scope| {
                    let borrowing = scope.create_function(|_, ()| Ok((mark.as_str(), &second)))?;
                    function.call((borrowing, scope.create_userdata_ref_mut(&mut lent)?))
                })?;
            }
            20 => {
                let task = self.pick_as(state, Value::as_function)?.call_async(arguments);
                self.tasks.push(task.with_time_slice(Duration::ZERO));
            }
            21 => {
                let mut task = self.tasks.pop().ok_or_else(|| Error::runtime("there is none"))?;
                if std::pin::Pin::new(&mut task).poll(&mut Context::from_waker(Waker::noop())).is_pending() {
                    self.tasks.insert(0, task);
                }
            }
            22 => lua.gc_collect()?,
            23 => {
                drop((first.to_string()?, first.equals(&second)?, self.pick_as(state, Value::as_table)?.push(second)?))
            }
            24 => lua.set_memory_limit(
                (self.random.u8(..4) == 0).then_some(lua.used_memory()? + self.random.usize(..2000)),
            )?,
            25 => {
                let function: Function = self.pick_as(state, Value::as_function)?;
                if self.random.bool() {
                    lua.interrupt_handle()?.interrupt()
                } else {
                    lua.set_deadline(Instant::now())?
                }
                let outcome = catch_unwind(AssertUnwindSafe(|| function.call::<()>(arguments)));
                lua.set_deadline(None)?;
                lua.interrupt_handle()?.withdraw();
                outcome.unwrap_or_else(|payload| resume_unwind(payload))?;
            }
            26..=28 => results.push_back(self.store(lua, state, first, second)?),
            29..=31 => results = self.use_userdata(lua, state, first, arguments)?,
            32..=34 => results = self.watch(lua, state, first, arguments)?,
            _ if self.random.u8(..12) == 0 => self.states[state] = new_state(&mut self.random),
            _ => results.push_back(lua.create_environment()?.into()),
        }
        results.into_iter().take(3).for_each(|value| self.keep(state, value, None));
        self.successes += 1;
        Ok(())
    }

    /// Puts values where scripts cannot see them, or into the middle of a table.
    fn store(&mut self, lua: &Lua, state: usize, first: Value, second: Value) -> Result<Value> {
        let older = self.random.choice(&self.keys).map_or(Ok(Value::Nil), |key| lua.registry_value(key));
        match self.random.u8(..9) {
            0 => self.keys.push(lua.create_registry_value(first)?),
            1 => self.keys.pop().map_or(Ok(()), |mut key| lua.replace_registry_value(&mut key, first))?,
            2 => return Ok(lua.set_app_data((first, self.witness.clone())).map_or(second, |(older, _)| older)),
            3 => {
                return lua
                    .named_registry_value("name")
                    .and_then(|it| lua.set_named_registry_value("name", first).map(|()| it));
            }
            4 => self.pick_as(state, Value::as_table)?.raw_insert(1, first)?,
            5 => self.pick_as(state, Value::as_table)?.raw_remove(1)?,
            6 => self.pick_as(state, Value::as_table)?.freeze()?,
            7 => return lua.convert(Error::external(format!("{first:#?}"))),
            _ => return self.pick_as(state, Value::as_table)?.get_path("[1]?.mark"),
        }
        Ok(older.unwrap_or_default())
    }

    fn use_userdata(&mut self, lua: &Lua, state: usize, first: Value, arguments: MultiValue) -> Result<MultiValue> {
        let (userdata, witness) = (self.pick_as(state, Value::as_userdata), self.witness.clone());
        match self.random.u8(..8) {
            0 => lua.pack_multi(lua.create_any_userdata((first, witness))?),
            1 => lua.pack_multi(lua.create_proxy::<Holder>()?),
            2 => userdata?.destroy().map(|()| arguments),
            3 => userdata?.set_user_value(first).map(|()| arguments),
            4 => lua.pack_multi(userdata?.user_value::<Value>()?),
            5 => userdata?.call_method("finish", ()),
            6 => userdata?.call_method("relay", arguments),
            _ => {
                let function: Function = self.pick_as(state, Value::as_function)?;
                lua.scope(|scope| {
                    let borrowing = scope.create_any_userdata((&first, witness), |registry| {
                        registry.add_meta_method("__call", |_, this, arguments| call(this.0, arguments));
                    })?;
                    scope.add_destructor(|| drop(lua.gc_step()));
                    function.call((borrowing, arguments))
                })
            }
        }
    }

    /// Sets what runs beside a script, or runs one in another way.
    fn watch(&mut self, lua: &Lua, state: usize, first: Value, arguments: MultiValue) -> Result<MultiValue> {
        let (next, witness) = ([VmState::Continue, VmState::Yield][self.random.usize(..2)], self.witness.clone());
        let triggers =
            [HookTriggers::EVERY_LINE, HookTriggers::ON_CALLS | HookTriggers::ON_RETURNS][self.random.usize(..2)];
        let hook = move |lua: &Lua, debug: &perilune::debug::Debug| {
            drop((debug.function(), debug.names(), debug.source(), &witness));
            lua.inspect_stack(1, |caller| caller.function().info());
            lua.gc_step().map(|_| next)
        };
        match self.random.u8(..8) {
            0 => lua.set_global_hook(triggers, hook)?,
            1 => self.pick_as(state, Value::as_thread)?.set_hook(triggers, hook)?,
            2 => lua.remove_global_hook(),
            3 => lua.set_thread_event_callback(ThreadTriggers::ON_YIELD, move |_, _| {
                call(&first, MultiValue::new()).map(drop)
            }),
            4 => drop(self.pick_as(state, Value::as_function)?.set_environment(self.pick_as(state, Value::as_table)?)?),
            5 => self.compiled = Some(lua.load(SCRIPTS[self.random.usize(..SCRIPTS.len())]).compile()?),
            _ => {
                return self
                    .compiled
                    .as_ref()
                    .map_or(Ok(MultiValue::new()), |compiled| lua.load(compiled).call(arguments));
            }
        }
        Ok(arguments)
    }

    fn check_marks(&self) {
        for (_, value, mark) in &self.pool {
            match (value, mark) {
                (Value::String(text), Some(mark)) => assert_eq!(text, mark),
                (Value::Table(table), Some(mark)) => {
                    allow_planned(|| {
                        table.raw_get::<Value>("mark").iter().for_each(|found| match found {
                            Value::String(found) => assert_eq!(found, mark),
                            other => panic!("a table's mark has become {other:?}"),
                        })
                    });
                }
                _ => {}
            }
        }
    }
}

fn allow_planned(body: impl FnOnce()) {
    match catch_unwind(AssertUnwindSafe(body)) {
        Err(payload) if !payload.is::<Planned>() => resume_unwind(payload),
        _ => {}
    }
}

#[test]
fn random_calls_are_harmless() {
    let seeds = std::env::var("SEEDS").map_or(40, |seeds| seeds.parse().unwrap());
    let mut successes = 0;
    for seed in 0..seeds {
        println!("seed {seed}");
        let (mut random, witness) = (Rng::with_seed(seed), Witness::default());
        let states = [new_state(&mut random), new_state(&mut random)];
        let (pool, guards, tasks, keys, compiled) = Default::default();
        let mut world =
            World { random, states, pool, guards, tasks, keys, compiled, witness: witness.clone(), successes: 0 };
        for step in 0..STEPS {
            allow_planned(|| drop(world.step()));
            if step % 10 == 0 {
                world.check_marks();
            }
        }
        successes += world.successes;
        allow_planned(|| drop(world));
        assert_eq!(witness.copies(), 0, "every Rust value has been dropped");
    }
    assert!(successes * 2 > seeds as usize * STEPS, "only {successes} steps succeeded");
}
