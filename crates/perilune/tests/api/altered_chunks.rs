//! Binary chunks that a script has altered are refused, or reach only what source code could.

#![forbid(unsafe_code)]

use perilune::{Function, Lua, Result, UserData, UserDataFields, Value, Variadic};
use perilune_bytecode::Prototype;
use perilune_bytecode::dialect::Dialect;
use perilune_bytecode::puc::{OpCode, Word, dump, undump};
use std::sync::Arc;
use std::time::Duration;

struct Point(i64);

impl UserData for Point {
    fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
        fields.add_field_method_get("x", |_, this| Ok(this.0));
        fields.add_field_method_set("x", |_, this, x| {
            this.0 = x;
            Ok(())
        });
    }
}

#[test]
fn unwritten_registers_do_not_show_a_types_tables() -> Result<()> {
    let lua = Lua::new();
    let source = r#"local make = ...
        local s = string.dump(function() local a, b, c, d, e, f, g, h, i, j, k, l; return { a, b, c, d, e, f, g, h, i, j, k, l } end, true)
        local peek = assert(load((s:gsub("\8\0\11\0", "\8\0\0\0"))))
        local p = make()
        for _, t in pairs(peek()) do if type(t) == "table" then t.boom = print end end
        p.boom = 1"#;
    let error = lua.load(source).call::<()>(lua.create_function(|_, ()| Ok(Point(0)))?).unwrap_err();
    assert!(error.message().contains("register is read before it is written"), "{error}");
    Ok(())
}

/// `litter` leaves a secret all over the stack, and `see` fails the test if it is given that.
const PROGRAM: &str = "local litter, see, object = ...
    local function pair(a, ...) litter() return a, ... end
    local total, text = 0, ''
    for i = 1, 40 do
      litter()
      local list = { i, text, key = object, pair(i, 0.5) }
      local function bump(by) total = total + by return list end
      for index, value in ipairs(bump(i)) do see(index, value, object + i, object[i]) end
      for key, value in pairs(list) do if value == i or not key then goto next end see(key, value) end
      for step = 0.5, 2, 0.5 do local guard <close> = object see(step, guard, #list < step) end
      text = i .. ',' .. #text
      ::next:: see(list, text and total or object, bump(1), pair(text:byte(1, 2)))
    end
    return see(total)";

const SETTING: &str = "local secret = ...
    local function litter()
      local s = secret
      return select('#', s, s, s, s, s, s, s, s, s, s, s, s, s, s, s, s, s, s, s, s, s, s, s, s)
    end
    local function operate() return litter() end
    return litter, setmetatable({}, { __add = operate, __index = operate, __close = operate })";

fn alter(function: &mut Prototype, random: &mut fastrand::Rng) {
    if !function.children.is_empty() && random.u8(..8) == 0 {
        let child = Arc::make_mut(random.choice(&mut function.children).unwrap());
        match random.choice(&mut child.upvalues) {
            Some(upvalue) if random.bool() => upvalue.index = random.u8(..function.max_stack),
            _ => alter(child, random),
        }
        return;
    }
    let (pc, other) = (random.usize(..function.code.len()), *random.choice(&function.code).unwrap());
    let [a, b, c] = [(); 3].map(|()| random.u8(..function.max_stack));
    let (old, distance) = (function.code[pc], random.i64(-20..20));
    function.code[pc] = match random.u8(..6) {
        0 => Word::abck(old.opcode(), a, old.b(), old.c(), old.k()),
        1 => Word::abck(old.opcode(), old.a(), b, old.c(), old.k()),
        2 => Word::abck(old.opcode(), old.a(), old.b(), c, old.k()),
        3 => Word::abc(OpCode::Move, a, b, 0),
        4 => Word::jump(distance).unwrap(),
        _ => other,
    };
}

#[test]
fn no_alteration_reaches_what_other_frames_left() -> Result<()> {
    run_altered(Lua::new, &Dialect::LUA_54, PROGRAM)
}

#[test]
fn nor_does_it_in_lua_55() -> Result<()> {
    let new_state = || Lua::builder().dialect(perilune::Dialect::Lua55).build().unwrap();
    let named = "local function named(...rest) litter() global shown = see return rest[1], rest.n, ... end
        local function kept(a, ...rest) rest.n = 2 litter() return ... end
        shown = nil see(named(kept(1, object)))
        return see(total)";
    run_altered(new_state, &Dialect::LUA_55, &PROGRAM.replace("return see(total)", named))
}

fn run_altered(new_state: fn() -> Lua, dialect: &Dialect, program: &str) -> Result<()> {
    let seeds = std::env::var("SEEDS").map_or(2000, |count| count.parse().unwrap());
    let compiler = new_state();
    let chunk = compiler.load(program).into_function()?.dump(false)?;
    let mut accepted = 0;
    for seed in 0..seeds {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut function = undump(dialect, &chunk, b"=program").unwrap();
        (0..random.u8(1..3)).for_each(|_| alter(&mut function, &mut random));
        let lua = new_state();
        let Ok(altered) = lua.load(dump(&function, dialect.chunk_format, random.bool())).into_function() else {
            continue;
        };
        let secret = Value::Table(lua.create_table()?);
        let (litter, object): (Function, Value) = lua.load(SETTING).call(&secret)?;
        let see = lua.create_function(move |_, values: Variadic<Value>| {
            assert!(!values.contains(&secret), "seed {seed}");
            Ok(())
        })?;
        lua.set_memory_limit(8 << 20)?;
        lua.set_time_limit(Duration::from_millis(20))?;
        let _ = altered.call::<()>((litter, see, object));
        accepted += 1;
    }
    assert!(accepted > seeds / 10, "only {accepted} chunks were run");
    Ok(())
}
