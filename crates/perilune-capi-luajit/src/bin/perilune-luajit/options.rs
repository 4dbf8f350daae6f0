//! The command line.

/// Something to do before the script, in the order given.
pub enum Action {
    Execute(Vec<u8>),
    Require(Vec<u8>),
    /// `command` or `command=argument,argument`.
    Jit(Vec<u8>),
    Optimize(Vec<u8>),
}

#[derive(Default)]
pub struct Options {
    /// The whole command line.
    pub arguments: Vec<Vec<u8>>,
    /// The index of the script among the arguments, or their count.
    pub script: usize,
    /// The index of `-b`, to which all that follows belongs.
    pub bytecode: Option<usize>,
    pub actions: Vec<Action>,
    pub interactive: bool,
    pub version: bool,
    pub ignores_environment: bool,
}

/// What `luajit` shows after a bad option, to the byte.
const USAGE: &str = " [options]... [script [args]...].
Available options are:
  -e chunk  Execute string 'chunk'.
  -l name   Require library 'name'.
  -b ...    Save or list bytecode.
  -j cmd    Perform LuaJIT control command.
  -O[opt]   Control LuaJIT optimizations.
  -i        Enter interactive mode after executing 'script'.
  -v        Show version information.
  -E        Ignore environment variables.
  --        Stop handling options.
  -         Execute stdin and stop handling options.
";

impl Options {
    /// Fails with the text to show.
    pub fn parse(arguments: Vec<Vec<u8>>) -> Result<Options, Vec<u8>> {
        let mut options = Options { arguments, script: 1, ..Options::default() };
        options.read().ok_or_else(|| [b"usage: ", options.program_name(), USAGE.as_bytes()].concat())?;
        options.script = options.script.min(options.arguments.len());
        Ok(options)
    }

    fn read(&mut self) -> Option<()> {
        while let Some([b'-', letter, rest @ ..]) = self.arguments.get(self.script).cloned().as_deref() {
            self.script += 1;
            let mut value = || match rest {
                [] => self.arguments.get(self.script).cloned().inspect(|_| self.script += 1),
                _ => Some(rest.to_vec()),
            };
            let action = match (letter, rest) {
                (b'e', _) => Action::Execute(value()?),
                (b'l', _) => Action::Require(value()?),
                (b'j', _) => Action::Jit(value()?),
                (b'O', _) => Action::Optimize(rest.to_vec()),
                (b'-', []) => break,
                (b'b', _) if self.actions.is_empty() && !self.version => {
                    self.bytecode = Some(self.script - 1);
                    break;
                }
                (b'i' | b'v' | b'E', []) => {
                    self.interactive |= *letter == b'i';
                    self.version |= *letter != b'E';
                    self.ignores_environment |= *letter == b'E';
                    continue;
                }
                _ => return None,
            };
            self.actions.push(action);
        }
        Some(())
    }

    /// What messages start with.
    pub fn program_name(&self) -> &[u8] {
        self.arguments.first().filter(|name| !name.is_empty()).map_or(b"luajit", |name| name)
    }

    /// Whether nothing was asked for, so that the program comes from standard input.
    pub fn is_idle(&self) -> bool {
        self.script == self.arguments.len()
            && !self.version
            && !self.actions.iter().any(|action| matches!(action, Action::Execute(_)))
    }
}
