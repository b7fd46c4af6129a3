//! The inspector, in this process and in a pseudo-terminal.

mod iterations;
mod live_findings;
mod tasks;
mod terminal;
mod views;
