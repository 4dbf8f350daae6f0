//! The commands of the terminal debugger.

use super::console::{self, Commands, say};
use super::listing;
use perilune_debugger::{
    Breakpoint, BreakpointRequest, Cause, Control, ErrorStops, FrameView, Frontend, Outcome, Resume, ScopeKind,
    Selection, Settings, Source, SourceFile, Stop, Stride, ValueView,
};
use perilune_vm::Vm;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

const HELP: &str = include_str!("help.txt");
const LISTED_FRAMES: usize = 50;
/// How many lines `list` shows on each side of its own.
const CONTEXT: u32 = 5;

struct Terminal {
    control: Arc<Control>,
    input: Mutex<Input>,
}

struct Input {
    commands: Commands,
    /// What an empty line means.
    last_stride: Option<Stride>,
}

/// The state must last until the process ends.
pub fn install(vm: &Vm, control: &Arc<Control>) {
    console::aim_interrupts_at(vm, control);
    let input = Mutex::new(Input { commands: Commands::open(), last_stride: None });
    let frontend: Arc<dyn Frontend> = Arc::new(Terminal { control: control.clone(), input });
    control.change(|settings| {
        (settings.frontend, settings.error_stops, settings.stops_on_entry) =
            (Some(frontend), ErrorStops::Uncaught, true)
    });
}

impl Frontend for Terminal {
    fn stopped(&self, stop: &mut Stop) -> Resume {
        let input = &mut *self.input.lock().expect("only the state's thread has the terminal");
        let mut view = View { control: &self.control, thread: stop.current_thread(), level: 0, stop };
        view.announce();
        loop {
            let line = input.commands.next();
            console::catch_interrupt();
            let (command, argument) = match &line {
                Some(line) => split_word(line),
                None if input.commands.are_typed() => ("quit", ""),
                // The commands have run out, but the script's output is still wanted.
                None => {
                    self.control.change(|settings| *settings = Settings::default());
                    return Resume::Continue;
                }
            };
            input.last_stride = match command {
                "quit" | "q" => perilune_os::process::exit(libc::EXIT_FAILURE),
                "continue" | "c" => {
                    input.last_stride = None;
                    return Resume::Continue;
                }
                "next" | "n" => Some(Stride::Over),
                "step" | "s" => Some(Stride::Into),
                "finish" | "f" => Some(Stride::Out),
                "" => input.last_stride,
                _ => {
                    view.obey(command, argument).unwrap_or_else(|message| say(&message));
                    self.control.forget_pause();
                    None
                }
            };
            if let Some(stride) = input.last_stride {
                return Resume::Step(stride, view.thread);
            }
        }
    }

    fn log(&self, line: &str) {
        say(line);
    }
}

fn split_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

fn number<T: std::str::FromStr>(text: &str, what: &str) -> Outcome<T> {
    text.parse().map_err(|_| format!("'{text}' is not the number of a {what}"))
}

/// Splits `[file:]line rest`. The file's name may have spaces and colons.
fn split_location(text: &str) -> Outcome<(Option<&str>, u32, &str)> {
    let starts = std::iter::once(0).chain(text.match_indices(':').map(|(colon, _)| colon + 1));
    let mut readings = starts.filter_map(|start| {
        let (line, rest) = split_word(&text[start..]);
        Some((start.checked_sub(1).map(|colon| &text[..colon]), line.parse().ok()?, rest))
    });
    readings.next().ok_or_else(|| "a breakpoint needs a place, such as 12 or lib/util.lua:12".into())
}

fn describe(breakpoint: &Breakpoint) -> String {
    let Breakpoint { id, path, request, .. } = breakpoint;
    let parts = [(" hits ", &request.hit_condition), (" if ", &request.condition), (" logs ", &request.log_message)];
    let details: String = parts.iter().filter_map(|(word, text)| Some(format!("{word}{}", text.as_ref()?))).collect();
    format!("breakpoint {id} at {}:{}{details}", listing::short_path(path), request.line)
}

fn show_all(views: &[ValueView]) {
    views.iter().for_each(|view| say(&format!("{} = {}", view.name, view.text)));
    if views.is_empty() {
        say("(none)");
    }
}

/// A stop, and the frame that commands apply to.
struct View<'a, 'b> {
    control: &'a Control,
    stop: &'a mut Stop<'b>,
    thread: u64,
    level: usize,
}

impl View<'_, '_> {
    fn frame_at(&mut self, level: usize) -> Outcome<FrameView> {
        let (mut frames, _) = self.stop.frames(self.thread, level..level.saturating_add(1))?;
        frames.pop().ok_or_else(|| format!("there is no frame {level}"))
    }

    fn frame(&mut self) -> Outcome<FrameView> {
        self.frame_at(self.level)
    }

    fn announce(&mut self) {
        let why = match &self.stop.cause {
            Cause::Entry => "stopped at the start ('help' lists the commands)\n".to_owned(),
            Cause::Pause => "paused in ".to_owned(),
            Cause::Step => String::new(),
            Cause::Breakpoint(ids) => format!("breakpoint {}, ", ids[0]),
            Cause::Error { message, is_caught: true } => format!("error: {message}\n"),
            Cause::Error { message, .. } => format!("uncaught error: {message}\n"),
        };
        self.choose(0, &why).unwrap_or_else(|_| say(&why));
    }

    fn choose(&mut self, level: usize, prefix: &str) -> Outcome<()> {
        let frame = self.frame_at(level)?;
        self.level = level;
        let thread =
            if self.thread == Stop::MAIN_THREAD { String::new() } else { format!(", in coroutine {}", self.thread) };
        say(&format!("{prefix}{}{thread}", listing::title(&frame)));
        listing::lines(&frame, frame.line..=frame.line).iter().for_each(|line| say(line));
        Ok(())
    }

    fn choose_frame(&mut self, level: usize) -> Outcome<()> {
        self.choose(level, &format!("#{level} "))
    }

    fn obey(&mut self, command: &str, argument: &str) -> Outcome<()> {
        match command {
            "help" | "h" | "?" => say(HELP.trim_end()),
            "break" | "b" => self.add_stop(argument)?,
            "log" => match split_location(argument)? {
                (_, _, "") => return Err("'log' needs a message".into()),
                (file, line, text) => {
                    self.add(file, BreakpointRequest { line, log_message: Some(text.into()), ..Default::default() })?
                }
            },
            "breakpoints" => self.list_breakpoints(),
            "delete" | "d" => self.delete(argument)?,
            "catch" => self.catch(argument)?,
            "backtrace" | "bt" | "where" => self.backtrace()?,
            "frame" if argument.is_empty() => self.choose_frame(self.level)?,
            "frame" => self.choose_frame(number(argument, "frame")?)?,
            "up" => self.choose_frame(self.level + 1)?,
            "down" => self.choose_frame(self.level.checked_sub(1).ok_or("this is the innermost frame")?)?,
            "threads" => self.list_threads(),
            "thread" => {
                let thread = number(argument, "thread")?;
                self.stop.frames(thread, 0..0)?;
                (self.thread, self.level) = (thread, 0);
                self.choose_frame(0)?;
            }
            "list" | "l" => {
                let frame = self.frame()?;
                let line = if argument.is_empty() { frame.line } else { number(argument, "line")? };
                say(&listing::lines(&frame, line.saturating_sub(CONTEXT)..=line.saturating_add(CONTEXT))?);
            }
            "locals" => self.list_scope(ScopeKind::Locals)?,
            "upvalues" => self.list_scope(ScopeKind::Upvalues)?,
            "globals" => self.list_scope(ScopeKind::Globals)?,
            "print" | "p" | "set" => match &self.evaluate(command, argument)?[..] {
                [] => {}
                views => say(&views.iter().map(|view| view.text.as_str()).collect::<Vec<_>>().join(", ")),
            },
            "expand" | "x" => match self.evaluate(command, argument)?.first() {
                Some(view) if view.handle != 0 => show_all(&self.stop.children(view.handle, Selection::All(None))?),
                view => say(view.map_or("nil", |view| &view.text)),
            },
            _ => return Err(format!("there is no command '{command}': 'help' lists them, and 'p' evaluates")),
        }
        Ok(())
    }

    fn evaluate(&mut self, command: &str, code: &str) -> Outcome<Vec<ValueView>> {
        if code.is_empty() {
            return Err(format!("'{command}' needs some Lua code"));
        }
        let frame = self.frame().ok().map(|frame| frame.id);
        self.stop.evaluate(frame, code)
    }

    fn add_stop(&mut self, argument: &str) -> Outcome<()> {
        let (file, line, rest) = split_location(argument)?;
        let (hits, condition) = match split_word(rest) {
            ("", _) => (None, None),
            ("if", condition) if !condition.is_empty() => (None, Some(condition)),
            ("hits", rest) if !rest.is_empty() => {
                rest.split_once(" if ").map_or((Some(rest), None), |(hits, condition)| (Some(hits), Some(condition)))
            }
            _ => return Err(format!("'{rest}' is neither 'hits count' nor 'if condition'")),
        };
        let (hit_condition, condition) = (hits.map(String::from), condition.map(String::from));
        self.add(file, BreakpointRequest { line, condition, hit_condition, log_message: None })
    }

    fn add(&mut self, file: Option<&str>, request: BreakpointRequest) -> Outcome<()> {
        let path = match (file, self.frame().ok().and_then(|frame| frame.source)) {
            (Some(file), _) => PathBuf::from(file),
            (None, Some(Source::File(path))) => path,
            _ => return Err("this function is in no file: name one, as in util.lua:12".into()),
        };
        let line = request.line;
        let breakpoint = SourceFile::open(self.control, &path).place(request)?;
        if breakpoint.request.line != line {
            say(&format!("no code at line {line}"));
        }
        say(&describe(&breakpoint));
        self.control.change(|settings| settings.breakpoints.push(breakpoint));
        Ok(())
    }

    fn list_breakpoints(&self) {
        let breakpoints = self.control.settings().breakpoints;
        breakpoints.iter().for_each(|it| say(&format!("{} (hits: {})", describe(it), it.hits())));
        if breakpoints.is_empty() {
            say("(none)");
        }
    }

    fn delete(&self, argument: &str) -> Outcome<()> {
        let id: Option<u64> =
            Some(argument).filter(|it| !it.is_empty()).map(|it| number(it, "breakpoint")).transpose()?;
        let is_doomed = |breakpoint: &mut Arc<Breakpoint>| id.is_none_or(|id| breakpoint.id == id);
        match (self.control.change(|settings| settings.breakpoints.extract_if(.., is_doomed).count()), id) {
            (0, Some(id)) => Err(format!("there is no breakpoint {id}")),
            _ => Ok(()),
        }
    }

    fn catch(&self, argument: &str) -> Outcome<()> {
        let stops = match argument {
            "none" => ErrorStops::None,
            "uncaught" => ErrorStops::Uncaught,
            "all" => ErrorStops::All,
            _ => return Err("'catch' takes none, uncaught or all".into()),
        };
        self.control.change(|settings| settings.error_stops = stops);
        Ok(())
    }

    fn backtrace(&mut self) -> Outcome<()> {
        let first = self.level.saturating_sub(LISTED_FRAMES / 2);
        let (frames, total) = self.stop.frames(self.thread, first..first + LISTED_FRAMES)?;
        for (frame, level) in frames.iter().zip(first..) {
            say(&format!("{} #{level} {}", if level == self.level { "->" } else { "  " }, listing::title(frame)));
        }
        if frames.len() < total {
            say(&format!("   ({total} frames in all)"));
        }
        Ok(())
    }

    fn list_threads(&mut self) {
        for thread in self.stop.threads() {
            let top = self.stop.frames(thread.id, 0..1).ok().and_then(|(frames, _)| frames.first().map(listing::title));
            let mark = if thread.id == self.thread { "->" } else { "  " };
            say(&format!("{mark} {} {}: {}", thread.id, thread.name, top.as_deref().unwrap_or("in no Lua function")));
        }
    }

    fn list_scope(&mut self, kind: ScopeKind) -> Outcome<()> {
        let frame = self.frame()?.id;
        for scope in self.stop.scopes(frame)?.into_iter().filter(|scope| scope.kind == kind) {
            show_all(&self.stop.children(scope.handle, Selection::All(None))?);
        }
        Ok(())
    }
}
