//! Whichever allocation is refused, the script ends well or with a memory error, and the state stays sound.

use perilune::setup::{JitMode, Setup};
use perilune_vm::{Status, Vm};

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

#[test]
fn any_allocation_may_fail() {
    for jit in [JitMode::Off, JitMode::Eager] {
        let mut errors = 0;
        for successes in 0..400 {
            // SAFETY: the script uses only the standard libraries, and no value is kept across a call.
            let mut vm = unsafe { Setup { jit: Some(jit), ..Setup::default() }.new_state() }.unwrap();
            vm.inject_allocation_failure(Some(successes));
            match run(&mut vm) {
                Ok(result) => assert_eq!(result, Some(RESULT), "after {successes}"),
                // `load` returns its error, and the script then calls nil.
                Err((status, message)) => {
                    assert!(status == Status::Memory || message.contains("call a nil"), "after {successes}: {message}");
                    errors += 1;
                }
            }
            vm.inject_allocation_failure(None);
            vm.set_gc_stress(true);
            vm.collect_garbage();
            vm.set_gc_stress(false);
            assert_eq!(run(&mut vm), Ok(Some(RESULT)), "after {successes}");
        }
        assert!(errors > 50, "only {errors} runs met a refusal");
    }
}
