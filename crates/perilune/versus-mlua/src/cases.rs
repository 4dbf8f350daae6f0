//! The host code that both runtimes run.

pub const CALLS: i64 = 300_000;
pub const STATES: i64 = 300;

/// A name, the most that Perilune may take of mlua's time, and how many operations a run does.
pub type Spec = (&'static str, f64, i64);
pub type Case = (Spec, Box<dyn Fn()>);

macro_rules! cases {
    ($runtime:ident) => {{
        use $crate::cases::{CALLS, Case, STATES};
        use $runtime::{Function, Lua, UserData, UserDataFields, UserDataMethods};

        struct Counter<const HAS_FIELDS: bool>(i64);

        impl<const HAS_FIELDS: bool> UserData for Counter<HAS_FIELDS> {
            fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
                if HAS_FIELDS {
                    fields.add_field_method_get("count", |_, this| Ok(this.0));
                }
            }

            fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
                methods.add_method("plus", |_, this, amount: i64| Ok(this.0 + amount));
                methods.add_method_mut("set", |_, this, count: i64| Ok(std::mem::replace(&mut this.0, count)));
            }
        }

        let lua: &'static Lua = Box::leak(Box::new(Lua::new()));
        let globals = lua.globals();
        globals.set("add", lua.create_function(|_, (a, b): (i64, i64)| Ok(a + b)).unwrap()).unwrap();
        globals.set("length", lua.create_function(|_, text: String| Ok(text.len())).unwrap()).unwrap();
        globals.set("plain", Counter::<false>(1)).unwrap();
        globals.set("with_fields", Counter::<true>(1)).unwrap();

        // Each step must add one to `n`.
        let from_lua = |name, step: &str| -> Case {
            let source = format!("local n = 0 for _ = 1, {CALLS} do {step} end return n");
            let function = lua.load(source).into_function().unwrap();
            ((name, 0.6, CALLS), Box::new(move || assert_eq!(function.call::<i64>(()).unwrap(), CALLS)))
        };
        let from_rust = |name, source: &str, step: fn(&Function, i64) -> i64| -> Case {
            let function: Function = lua.load(source).eval().unwrap();
            ((name, 0.6, CALLS), Box::new(move || assert_eq!((0..CALLS).fold(0, |n, _| step(&function, n)), CALLS)))
        };
        let new_states = || (0..STATES).for_each(|_| drop(std::hint::black_box(Lua::new())));
        [
            from_rust("Rust calls Lua", "function(a, b) return a + b end", |f, n| f.call((n, 1)).unwrap()),
            from_rust("Rust calls Lua, with a string", "function(n, s) return n + #s - 4 end", |f, n| {
                f.call((n, "hello")).unwrap()
            }),
            from_lua("Lua calls Rust", "n = add(n, 1)"),
            from_lua("Lua calls Rust, with a string", "n = n + length('hello') - 4"),
            from_lua("userdata method", "n = plain:plus(n)"),
            from_lua("userdata method that mutates", "n = n + plain:set(1)"),
            from_lua("method of a userdata with fields", "n = with_fields:plus(n)"),
            from_lua("userdata field", "n = n + with_fields.count"),
            (("new state, made and closed", 2.0, STATES), Box::new(new_states)),
        ]
    }};
}

/// The CPU time that `run` takes, in nanoseconds.
pub fn cpu_time(run: impl FnOnce()) -> f64 {
    let now = || {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the pointer is to a `timespec`.
        unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
        time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
    };
    let start = now();
    run();
    now() - start
}
