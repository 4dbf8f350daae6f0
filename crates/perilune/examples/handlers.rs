//! Request handlers in Lua that wait for async Rust. They share one state and one thread; any executor would do.

use futures_util::future::join_all;
use perilune::{Error, Function, Lua, Result};
use std::time::{Duration, Instant};

const HANDLER: &str = r#"
return function(path)
  if path == "/spin" then
    while true do end
  end
  local found, user = pcall(database.find, path:match("^/users/(%d+)$"))
  if not found then
    return 404, tostring(user)
  end
  return 200, "Hello, " .. user
end
"#;

/// Stands for a database client, which answers a little later.
async fn find_user(id: usize) -> Result<&'static str> {
    tokio::time::sleep(Duration::from_millis(20)).await;
    ["Ada", "Grace"].get(id).copied().ok_or_else(|| Error::external(format!("there is no user {id}")))
}

async fn serve(handler: Function, path: &str) {
    // With a time slice, a handler that only computes cannot hold up the others. With tokio's own way to yield, it
    // cannot hold up the timers either.
    let (start, call) = (Instant::now(), handler.call_async::<(u16, String)>(path));
    let outcome = call.with_time_slice(Duration::from_millis(2)).with_yield(tokio::task::yield_now).await;
    let (status, body) = outcome.unwrap_or_else(|error| (500, error.to_string()));
    println!("{path}: {status} {body} ({} ms)", start.elapsed().as_millis());
}

fn main() -> Result<()> {
    let lua = Lua::sandboxed();
    let find = lua.create_async_function(|_, id| find_user(id))?;
    lua.globals().set("database", lua.create_table_from([("find", find)])?)?;
    let handler: Function = lua.load(HANDLER).set_name("=handler").call(())?;
    lua.set_cpu_time_limit(Duration::from_millis(200))?;

    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let requests =
        ["/spin", "/users/0", "/users/1", "/users/7"].map(|path| runtime.spawn(serve(handler.clone(), path)));
    runtime.block_on(join_all(requests));
    Ok(())
}
