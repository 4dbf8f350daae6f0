//! Whichever allocation is refused, the state stays sound, and a library function collects and goes on.

use perilune_host::setup::{JitMode, Setup};
use perilune_vm::{NativeInfo, Status, Vm};

const SCRIPT: &[u8] = b"
    local function counter(count) return function(step) count = count + step return count end end
    local words, total = setmetatable({}, {__index = function(_, key) return #key end}), counter(0)
    local function pack(...) return {n = select('#', ...), ...} end
    local function deep(n) if n == 0 then return coroutine.yield(n) end return 1 + deep(n - 1) end
    for i = 1, 12 do
      local record <close> = setmetatable({id = i, ['key' .. i] = 0.5}, {__close = function() total(1) end})
      local text = ('%d,%s'):format(i, ('ab'):rep(i * 3)):gsub('b', '<%0>')
      words[#words + 1], words[text] = text .. record.id, pack(text:byte(1, i)).n
      local resume = coroutine.wrap(deep)
      total(resume(i * 10) + resume(i) + words[text] + words.absent)
    end
    table.sort(words, function(a, b) return #a > #b end)
    return total(#table.concat(words) + load('return 2 * ...')(21))";
/// What Lua 5.4.8 returns.
const RESULT: i64 = 2040;

fn run(vm: &mut Vm) -> Result<Option<i64>, (Status, String)> {
    let outcome = vm.protect(|vm| {
        let chunk = vm.load(SCRIPT, b"=script", b"t")?;
        vm.call_with(chunk.into(), &[], Some(1))?;
        Ok(vm.pop().as_integer())
    });
    outcome.map_err(|failure| (failure.status, format!("{:?}", failure.value)))
}

fn new_state(setup: Setup) -> Box<Vm> {
    // SAFETY: the scripts use only the standard libraries, and no value is kept across a call.
    unsafe { setup.new_state() }.unwrap()
}

/// `refuse(n)` refuses the allocation after the next `n`, and `refuse(nil)` tells whether that has happened.
static REFUSE: NativeInfo = NativeInfo::new(|vm| {
    let has_happened = !vm.awaits_injected_failure();
    vm.inject_allocation_failure(vm.argument(1).as_integer().map(|successes| successes as u64));
    vm.replace(1, has_happened);
    Ok(vm.height())
});

fn run_refusing(script: &[u8], stress: bool) {
    let mut vm = new_state(Setup { jit: Some(JitMode::Off), ..Setup::default() });
    vm.set_gc_stress(stress);
    expect_success(&mut vm, script);
}

fn expect_success(vm: &mut Vm, script: &[u8]) {
    let outcome = vm.protect(|vm| {
        let (chunk, refuse) = (vm.load(script, b"=script", b"t")?, vm.new_native(&REFUSE, &[])?);
        vm.call_with(chunk.into(), &[refuse.into()], Some(0))
    });
    if let Err(failure) = outcome {
        panic!("{}", String::from_utf8_lossy(failure.value.as_string().expect("a message").bytes()));
    }
}

#[test]
fn every_library_function_tries_again() {
    run_refusing(include_bytes!("refused_memory/every_function.lua"), false);
}

#[test]
fn no_effect_is_repeated_or_lost() {
    run_refusing(include_bytes!("refused_memory/effects.lua"), true);
}

/// At some size of the ballast, the first reason leaves the buffer no room for the separator before the second.
#[test]
fn a_searchers_reason_outlasts_a_collection() {
    let mut vm = new_state(Setup::default());
    vm.set_memory_limit(Some(1 << 20));
    vm.set_gc_stress(true);
    let script = b"
        local long, ballast = ('a'):rep(100000)
        package.searchers = { function() ballast = nil return long end, function() return ('b'):rep(99) end }
        for size = 700000, 870000, 2000 do
          ballast = ('c'):rep(size)
          collectgarbage()
          assert(select(2, pcall(require, 'absent')):sub(-99) == ('b'):rep(99))
        end";
    expect_success(&mut vm, script);
}

#[test]
fn garbage_never_fills_a_limit() {
    for jit in [JitMode::Off, JitMode::Eager] {
        for preparation in ["", "collectgarbage 'stop'", "collectgarbage 'incremental'"] {
            let mut vm = new_state(Setup { jit: Some(jit), ..Setup::default() });
            vm.set_memory_limit(Some(256 << 10));
            expect_success(&mut vm, preparation.as_bytes());
            let script = b"
                local class = { __gc = type }
                for i = 1, 3000 do setmetatable({ ('x'):rep(5000) }, class) end
                for i = 1, 30000 do G = { i, { x = i }, function() return i end } end
                for i = 1, 3000 do assert(select(2, pcall(string.rep)):find 'bad argument') end";
            expect_success(&mut vm, script);
        }
    }
}

#[test]
fn garbage_never_fills_the_last_of_a_limit() {
    for jit in [JitMode::Off, JitMode::On, JitMode::Eager] {
        let mut vm = new_state(Setup { jit: Some(jit), ..Setup::default() });
        vm.set_memory_limit(Some(1 << 20));
        let script = b"
            local function churn(count) for i = 1, count do G = { i } end end
            churn(100000)
            local list
            pcall(function() while true do list = { list } end end)
            for _ = 1, 200 do list = list[1] end
            collectgarbage()
            churn(5000)";
        expect_success(&mut vm, script);
    }
}

#[test]
fn reaching_a_limit_takes_few_complete_collections() {
    // Where garbage is made too, each collection frees a share of the last 64 KB, and the program must get to use it.
    for (item, most) in [("{ i }", 4), ("'s' .. i", 4), ("{ tostring {} }", 12), ("('x'):rep(5000)", 4)] {
        let mut vm = new_state(Setup::default());
        vm.set_memory_limit(Some(24 << 20));
        let script = format!("assert(not pcall(function() local t = {{}} for i = 1, 1e9 do t[i] = {item} end end))");
        expect_success(&mut vm, script.as_bytes());
        let collections = vm.gc_statistics().counts.complete_collections;
        assert!((1..=most).contains(&collections), "{collections} for {item}");
    }
}

#[test]
fn any_allocation_may_fail() {
    for jit in [JitMode::Off, JitMode::Eager] {
        let mut refusals = 0;
        for successes in 0..400 {
            let mut vm = new_state(Setup { jit: Some(jit), ..Setup::default() });
            vm.inject_allocation_failure(Some(successes));
            match run(&mut vm) {
                Ok(result) => assert_eq!(result, Some(RESULT), "after {successes}"),
                // An injected refusal bypasses the reserve, on which compiled code and this test's own `load` rely.
                Err((status, message)) => assert_eq!(status, Status::Memory, "after {successes}: {message}"),
            }
            refusals += usize::from(!vm.awaits_injected_failure());
            vm.inject_allocation_failure(None);
            vm.set_gc_stress(true);
            vm.collect_garbage();
            vm.set_gc_stress(false);
            assert_eq!(run(&mut vm), Ok(Some(RESULT)), "after {successes}");
        }
        assert!(refusals > 200, "only {refusals} runs met a refusal");
    }
}
