//! Configuration written in Lua, read through `serde`: `cargo run --example config [FILE]`.

use perilune::{Lua, Result};
use serde::Deserialize;
use std::time::Duration;

const SAMPLE: &str = r#"
name = "shop"
workers = 2 * host.cores
log = { File = "/var/log/" .. name .. ".log" }

servers = {}
for number = 1, 3 do
  servers[number] = { address = ("10.0.0.%d"):format(number), port = 8000 + number }
end
servers[3].backup = true
"#;

#[derive(Deserialize)]
struct Config {
    name: String,
    workers: u32,
    log: Log,
    servers: Vec<Server>,
}

#[derive(Deserialize)]
enum Log {
    Console,
    File(String),
}

#[derive(Deserialize)]
struct Server {
    address: String,
    port: u16,
    #[serde(default)]
    backup: bool,
}

fn main() -> Result<()> {
    let lua = Lua::sandboxed();
    lua.set_time_limit(Duration::from_secs(1))?;
    lua.set_memory_limit(16 << 20)?;
    lua.globals().set("host", lua.to_value(&serde_json::json!({ "cores": 4 }))?)?;

    let chunk = match std::env::args_os().nth(1) {
        Some(path) => lua.load_file(path),
        None => lua.load(SAMPLE).set_name("=sample"),
    };
    let environment = lua.create_environment()?;
    chunk.set_environment(environment.clone()).exec()?;
    let config: Config = lua.from_value(environment.into())?;

    println!("{} runs {} workers", config.name, config.workers);
    match config.log {
        Log::Console => println!("logging to the console"),
        Log::File(path) => println!("logging to {path}"),
    }
    for Server { address, port, backup } in config.servers {
        println!("{address}:{port}{}", if backup { " (backup)" } else { "" });
    }
    Ok(())
}
