//! The macros for userdata and chunks, as a host uses them.

use perilune::{Lua, Result, UserData, chunk, userdata_impl};

#[derive(Clone, UserData)]
struct Account {
    #[lua(get, name = "owner")]
    name: String,
    balance: i64,
    #[lua(skip)]
    secret: u8,
}

#[userdata_impl]
impl Account {
    const CURRENCY: &str = "EUR";

    #[lua(meta, infallible)]
    fn __call(name: &str, balance: Option<i64>) -> Account {
        Account { name: name.into(), balance: balance.unwrap_or(0), secret: 7 }
    }

    fn pay(&mut self, lua: &Lua, other: &mut Account, amount: i64) -> Result<()> {
        (self.balance, other.balance) = (self.balance - amount, other.balance + amount);
        lua.globals().set("paid", amount)
    }

    #[lua(setter, infallible, name = "cents")]
    fn set_cents(&mut self, cents: i64) {
        self.balance = cents / 100;
    }
}

#[userdata_impl]
impl Account {
    #[lua(infallible)]
    async fn audit(&self, lua: Lua, note: Option<&[u8]>) -> usize {
        usize::from(self.secret) + note.map_or(0, <[u8]>::len) + usize::from(lua.gc_is_running())
    }

    fn close(self) -> Result<i64> {
        Ok(self.balance)
    }

    #[cfg(any())]
    fn absent(&self) -> Result<()> {}
}

#[test]
fn a_type_declares_itself() -> Result<()> {
    let lua = Lua::new();
    let new = lua.create_proxy::<Account>()?;
    let script = lua.load(chunk! {
        local ada, bob = $new("Ada", 10), $new("Bob")
        ada:pay(bob, 4)
        assert(ada.balance == 6 and bob.balance == 4 and paid == 4 and ada.owner == "Ada" and ada.CURRENCY == "EUR")
        assert(ada.secret == nil and ada.absent == nil and not pcall(function() ada.owner = "Eve" end))
        assert(not pcall(ada.pay, ada, ada, 1))
        bob.cents = 900
        assert(bob:audit("ab") == 10 and bob:close() == 9 and not pcall(bob.close, bob))
    });
    futures_executor::block_on(script.exec_async())
}

#[test]
fn a_chunk_keeps_its_lines_and_takes_values_as_values() -> Result<()> {
    let (lua, text) = (Lua::sandboxed(), String::from("\") error(\""));
    let failing = lua.load(chunk! {
        assert(#$text == 10 and 1 ~= 2) -- costs $nothing

        leaked = 1 error("third")
    });
    assert_eq!(failing.set_name("=own").exec().unwrap_err().message(), "own:3: third");
    assert!(lua.load(chunk! { leaked == nil }).eval::<bool>()?);
    Ok(())
}
