//! Request handlers in Lua that wait for async Rust. They share one state and one thread; any executor would do.

use futures_channel::oneshot;
use futures_executor::block_on;
use futures_util::future::join_all;
use perilune::{Error, ExternalResult, Function, Lua, Result};
use std::time::Duration;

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

/// Stands for a database client: it answers from another thread, a little later.
async fn find_user(id: usize) -> Result<&'static str> {
    let (sender, answer) = oneshot::channel();
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_millis(20));
        sender.send(["Ada", "Grace"].get(id).copied())
    });
    answer.await.into_lua_err()?.ok_or_else(|| Error::external(format!("there is no user {id}")))
}

async fn serve(handler: &Function, path: &str) {
    // With a time slice, a handler that only computes cannot hold up the others.
    match handler.call_async::<(u16, String)>(path).with_time_slice(Duration::from_millis(2)).await {
        Ok((status, body)) => println!("{path}: {status} {body}"),
        Err(error) => println!("{path}: 500 {error}"),
    }
}

fn main() -> Result<()> {
    let lua = Lua::sandboxed();
    let find = lua.create_async_function(|_, id| find_user(id))?;
    lua.globals().set("database", lua.create_table_from([("find", find)])?)?;
    let handler: Function = lua.load(HANDLER).set_name("=handler").call(())?;
    lua.set_time_limit(Duration::from_millis(200))?;

    block_on(join_all(["/spin", "/users/0", "/users/1", "/users/7"].map(|path| serve(&handler, path))));
    Ok(())
}
