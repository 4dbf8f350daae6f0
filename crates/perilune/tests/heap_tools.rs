//! Heap snapshots and their reports, the profile of allocations, and the tracebacks of limits.

use perilune::Lua;
use perilune::memory::HeapSnapshot;
use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// A folder of its own, with `main.lua` in it.
struct Project(PathBuf);

impl Project {
    fn new(name: &str, script: &str) -> Project {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("heap_tools").join(name);
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("main.lua"), script).unwrap();
        Project(folder)
    }

    /// The status, the output and the errors.
    fn run(&self, arguments: &str) -> (i32, String, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_perilune"));
        command.args(arguments.split(' ')).current_dir(&self.0).env_clear().stdin(Stdio::null());
        let output = command.output().unwrap();
        let [text, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        (output.status.code().unwrap(), text, errors)
    }

    fn report(&self, options: &str) -> String {
        self.run(&format!("--heap-snapshot heap {options}main.lua"));
        self.run("--heap-report heap").1
    }
}

/// The retainer on the first row.
fn first(report: &str) -> &str {
    report.lines().nth(3).and_then(|row| row.rsplit("  ").next()).unwrap_or(report)
}

const IN_MAIN: &str = "main thread > main chunk (main.lua) > ";

/// Each edge, as "holder -type name-> target".
fn edges(file: &[u8]) -> Vec<String> {
    let file: Value = serde_json::from_slice(file).unwrap();
    let list = |name: &str| file[name].as_array().unwrap().iter().map(|it| it.as_u64().unwrap() as usize);
    let (nodes, edges): (Vec<_>, Vec<_>) = (list("nodes").collect(), list("edges").collect());
    assert_eq!(file["snapshot"]["node_count"], nodes.len() / 7);
    assert_eq!(file["snapshot"]["edge_count"], edges.len() / 3);
    let ids: std::collections::HashSet<_> = nodes.chunks(7).map(|node| node[2]).collect();
    assert!(ids.len() == nodes.len() / 7 && ids.iter().all(|&id| id <= u32::MAX as usize));
    let text = |index: usize| file["strings"][index].as_str().unwrap();
    let holders = nodes.chunks(7).flat_map(|node| std::iter::repeat_n(text(node[1]), node[4]));
    let describe = |(holder, edge): (&str, &[usize])| {
        let kind = file["snapshot"]["meta"]["edge_types"][0][edge[0]].as_str().unwrap();
        let name = if matches!(kind, "element" | "hidden") { edge[1].to_string() } else { text(edge[1]).into() };
        format!("{holder} -{kind} {name}-> {}", text(nodes[edge[2] + 1]))
    };
    holders.zip(edges.chunks(3)).map(describe).collect()
}

#[test]
fn fields_upvalues_and_locals_are_named() {
    let script = r#"
        local Point = {}
        local origin = setmetatable({ label = "zero", "first", [-1.5] = "float", ["\255\n\""] = "odd" }, Point)
        local function get() return origin end
        local task = coroutine.wrap(function(...) local held = { inside = true } coroutine.yield() end)
        task("extra")
        collectgarbage("stop")
        local weak = setmetatable({ Point, { lost = true } }, { __mode = "v" })
        local notes = setmetatable({}, { __mode = "k" })
        do local middle = {} notes[origin], notes[middle], notes[{}] = middle, { chained = true }, { lost = true } end"#;
    for (index, options) in ["-jon", "-jeager", "--luajit", "--lua55"].into_iter().enumerate() {
        let project = Project::new(&format!("named{index}"), script);
        assert_eq!(project.run(&format!("{options} --heap-snapshot heap main.lua")), (0, "".into(), "".into()));
        let edges = edges(&fs::read(project.0.join("heap")).unwrap());
        for expected in [
            "main chunk (main.lua) -context origin-> Point",
            "get (main.lua:4) -context origin-> Point",
            "Point -property label-> zero",
            "Point -element 1-> first",
            "Point -property [-1.5]-> float",
            "Point -property \\xFF\n\"-> odd",
            "function (main.lua:5) -context held-> table {inside}",
            "function (main.lua:5) -internal ...-> extra",
            "table -weak [1]-> table",
            "table -property [table key]-> table {chained}",
        ] {
            assert!(edges.iter().any(|edge| edge == expected), "{options}: {expected}");
        }
        assert!(!edges.iter().any(|edge| edge.ends_with("{lost}")), "{options}");
    }
}

/// This holds the census to the collector's own idea of what is alive, and of its size.
#[test]
fn a_snapshot_adds_up_to_the_heap() {
    let lua = Lua::new();
    let script = "kept = {} local text = ('x'):rep(300)
        for i = 1, 3000 do
          text = text .. i
          local task = coroutine.wrap(function(a) coroutine.yield(function() return a end) end)
          kept[i] = { task({ i }), task, text, ['key' .. i] = load('return ' .. i), [{}] = io.stdout }
        end";
    lua.load(script).exec().unwrap();
    lua.gc_collect().unwrap();
    let mut bytes = Vec::new();
    lua.write_heap_snapshot(&mut bytes).unwrap();
    let file: Value = serde_json::from_slice(&bytes).unwrap();
    let total: u64 = file["nodes"].as_array().unwrap().chunks(7).map(|node| node[3].as_u64().unwrap()).sum();
    let used = lua.used_memory().unwrap() as u64;
    assert!((used / 100 * 98..=used).contains(&total), "{total} of {used}");
}

#[test]
fn a_planted_leak_is_named_first() {
    let decoy = "config = {} for i = 1, 1000 do config[i] = { 'setting' .. i } end\n";
    for (name, leak, path) in [
        ("array", "local app = { log = {} } for i = 1, 5000 do app.log[i] = { i } end", "local app.log"),
        ("keys", "local seen = {} for i = 1, 9000 do seen['key' .. i] = true end", "local seen"),
        ("list", "local head for i = 1, 50000 do head = { next = head } end", "local head"),
        ("calls", "local f for i = 1, 9000 do local g = { f } f = function() return g end end", "local f"),
        ("blobs", "local all = {} for i = 1, 4 do all[i] = ('x'):rep(70000 + i) end", "local all"),
        ("twice", "local a, b = {}, {} for i = 1, 5000 do a[i] = { i } b[i] = a[i] end", "local a"),
        (
            "upvalue",
            "local add = (function() local all = {} return function(x) all[#all + 1] = x end end)()
            for i = 1, 5000 do add({ i }) end",
            "local add > upvalue all",
        ),
    ] {
        let report = Project::new(name, &format!("{decoy}{leak}")).report("");
        assert_eq!(first(&report), format!("{IN_MAIN}{path}"), "{report}");
        assert!(report.contains("  _G.config\n") || name == "list", "{report}");
    }
}

#[test]
fn a_snapshot_is_taken_however_the_chunk_ends() {
    let leak = "local leak = {} for i = 1, 5000 do leak[i] = {} end ";
    for (options, ending, status) in [
        ("", "return", 0),
        ("", "if leak then return 1, ... end leak = nil", 0),
        ("", "return tostring(1)", 0),
        ("-jeager ", "return (function() return 1 end)()", 0),
        ("", "local _ <close> = setmetatable({}, { __close = function() os.exit(4) end })", 4),
        ("", "error('failed')", 1),
        ("", "os.exit(3, true)", 3),
        ("--luajit ", "os.exit(3)", 3),
        ("--sandbox ", "", 0),
        ("-ex=1 ", "", 0),
        ("--timeout 0.3 ", "while true do end", 1),
        ("--max-memory 2M ", "while true do leak[#leak + 1] = {} end", 1),
    ] {
        let project = Project::new("endings", &format!("{leak}{ending}"));
        assert_eq!(project.run(&format!("--heap-snapshot heap {options}main.lua")).0, status, "{ending}");
        assert_eq!(first(&project.run("--heap-report heap").1), format!("{IN_MAIN}local leak"), "{ending}");
    }
    let hoarder = "coroutine.wrap(function() local all = {} while true do all[#all + 1] = {} end end)()";
    assert!(first(&Project::new("endings", hoarder).report("--max-memory 2M ")).ends_with("> local all"));
}

#[test]
fn growth_is_named_though_something_else_is_larger() {
    let script = "local memory = require 'perilune.memory'
        app = { data = { rows = {} }, listeners = {} }
        for i = 1, 20000 do app.data.rows[i] = { i } end
        assert(memory.snapshot('before'))
        local rows = app.data.rows
        for i = 1, 100 do app.listeners[i] = function() return i end end
        assert(memory.snapshot('after'))
        io.write(memory.growth('before'))
        assert(memory.report():find('local rows'))
        assert(select(2, memory.snapshot('no/such')) == 'no/such: No such file or directory')
        assert(select(2, memory.report('main.lua')):find('main.lua: not a heap snapshot'))";
    let project = Project::new("growth", script);
    let (status, live, errors) = project.run("main.lua");
    assert_eq!((status, first(&live)), (0, "_G.app.listeners"), "{live}{errors}");
    assert_eq!(first(&project.run("--heap-report before after").1), "_G.app.listeners");
    assert!(project.run("--heap-report after after").1.contains("No retainer has grown."));
}

#[test]
fn a_cache_that_turns_over_has_not_grown() {
    let script = "local cache, history = {}, {}
        for id = 1, 30000 do
          cache['key' .. id], cache['key' .. id - 5000] = { id = id }, nil
          if id % 20 == 0 then history[#history + 1] = { id = id } end
          if id == 15000 then require 'perilune.memory'.snapshot('before') end
        end";
    let project = Project::new("turnover", script);
    project.run("--heap-snapshot after main.lua");
    let report = project.run("--heap-report before after").1;
    assert_eq!(first(&report), format!("{IN_MAIN}local history"), "{report}");
}

#[test]
fn names_stay_text() {
    let report = Project::new("text", r"_G['\27[2J\n\u{202E}'] = ('x'):rep(1e6)").report("");
    assert_eq!(first(&report), r#"_G["\u{1b}[2J\n\u{202e}"]"#);
}

#[test]
fn bad_files_get_clear_errors() {
    let project = Project::new("bad", "print('ran')");
    for (arguments, output, complaint) in [
        ("--heap-snapshot no/such main.lua", "", "cannot write no/such: No such file or directory"),
        ("--alloc-profile no/such main.lua", "", "cannot write no/such: No such file or directory"),
        ("--heap-snapshot /dev/full main.lua", "ran\n", "cannot write /dev/full: No space left on device"),
        ("--heap-snapshot main.lua", "", "cannot write main.lua: that is a script's name"),
        ("--heap-report main.lua", "", "cannot read main.lua: not a heap snapshot"),
        ("--heap-report a b c", "", "takes one snapshot, or two"),
    ] {
        let (status, text, errors) = project.run(arguments);
        assert!(status == 1 && text == output && errors.contains(complaint), "{arguments}: {text}{errors}");
    }
}

#[test]
fn a_damaged_snapshot_is_refused_or_reported_on() {
    let mut sound = Vec::new();
    Lua::new().write_heap_snapshot(&mut sound).unwrap();
    let (earlier, mut random) = (HeapSnapshot::read(&sound[..]).unwrap(), fastrand::Rng::with_seed(1));
    let digits: Vec<usize> = (0..sound.len()).filter(|&at| sound[at].is_ascii_digit()).collect();
    let mut refused = 0;
    for _ in 0..200 {
        let mut bytes = sound.clone();
        bytes[*random.choice(&digits).unwrap()] = random.u8(b'1'..=b'9');
        match HeapSnapshot::read(&bytes[..]) {
            Ok(snapshot) => assert!([snapshot.report(), snapshot.growth_since(&earlier)].concat().starts_with("Heap")),
            Err(_) => refused += 1,
        }
    }
    assert!((1..200).contains(&refused));
}

#[test]
fn a_host_sees_its_handles_and_a_sandbox_sees_nothing() {
    let lua = Lua::new();
    let _held = lua.create_string(vec![b'x'; 1 << 20]).unwrap();
    assert!(first(&lua.heap_snapshot().unwrap().report()).starts_with("(host handles)["));
    for lua in [lua, Lua::sandboxed()] {
        assert!(lua.load("require 'perilune.memory'").exec().is_err());
    }
}

#[test]
fn allocations_are_counted_by_line() {
    let script = "local kept = {}
        for i = 1, 20000 do
          local passing = { i }
          kept[i] = i % 2 == 0 and function() end
          local text = ('x'):rep(100)
        end";
    let (status, _, report) = Project::new("lines", script).run("--alloc-profile=- --coverage lcov main.lua");
    let row = |line: &str| -> Vec<&str> {
        report.lines().find(|row| row.ends_with(line)).map_or(Vec::new(), |row| row.split_whitespace().collect())
    };
    assert_eq!((status, &row("main.lua:3")[3..6]), (0, &["20,000", "0", "B"][..]), "{report}");
    assert_eq!(row("main.lua:5")[3..6], ["20,000", "0", "B"], "{report}");
    assert!(row("main.lua:4")[3].starts_with("10,0") && row("main.lua:4")[5] == "KB", "{report}");
}

#[test]
fn a_limit_gets_a_traceback() {
    let script = "local function work(t) while true do t[#t + 1] = arg[1] and {} end end
        local inner = coroutine.wrap(function() work({}) end)
        assert(coroutine.resume(coroutine.create(function() if not arg[1] then inner() end end)))
        inner()";
    let project = Project::new("limits", script);
    for (arguments, message, lines) in [
        ("--max-memory 4M main.lua fill", "not enough memory", &[1, 2, 4][..]),
        ("--timeout 0.2 main.lua", "time limit exceeded", &[1, 2, 3, 3]),
    ] {
        let (status, _, errors) = project.run(arguments);
        let found = errors.lines().filter_map(|line| line.strip_prefix("\tmain.lua:")?.split(':').next()?.parse().ok());
        assert!(status == 1 && errors.contains(&format!(": {message}\nstack traceback:\n")), "{errors}");
        assert_eq!(found.collect::<Vec<u32>>(), lines, "{errors}");
    }
    let blocked = Project::new("blocked", "\nos.execute('exec sleep 2 >&- 2>&-')").run("--timeout 0.2 main.lua").2;
    assert!(
        blocked.contains("exceeded\nstack traceback:\n\t[C]: in function 'os.execute'\n\tmain.lua:2:"),
        "{blocked}"
    );
    let unlimited = Project::new("unlimited", "error('not enough memory', 0)").run("main.lua").2;
    assert!(unlimited.ends_with(": not enough memory\n"), "{unlimited}");
}
