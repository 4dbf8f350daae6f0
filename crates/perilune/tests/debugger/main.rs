//! The debugger, through scripted sessions. Each leaves its messages in `debugger/NAME/messages.jsonl` under the folder
//! for temporary files, where `outside/check_schema.js` finds them.

#![cfg(feature = "program")]

mod bad_input;
mod client;
mod compiled;
mod launched;
mod socket;
mod terminal;
