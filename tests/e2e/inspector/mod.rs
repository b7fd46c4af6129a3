//! The inspector, in this process and in a pseudo-terminal.

mod cells;
mod following;
mod iterations;
mod live_findings;
mod plots;
mod rescue;
mod tasks;
mod terminal;
mod trend;
mod views;
