//! Keeping a bug that one file triggers from costing the verdicts of the others.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, set_hook, take_hook};
use std::sync::Once;

thread_local! {
    static IS_CONTAINED: Cell<bool> = const { Cell::new(false) };
    static LAST_PANIC: Cell<String> = const { Cell::new(String::new()) };
}

/// Runs the work. If it panics, the error is the panic's message and place, and nothing is printed.
/// A hook that ends the process must be set before the first call, so that this one wraps it.
pub(crate) fn contain<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = take_hook();
        set_hook(Box::new(move |panic| match IS_CONTAINED.get() {
            true => LAST_PANIC.set(panic.to_string().replace('\n', " ")),
            false => usual(panic),
        }));
    });
    let was_contained = IS_CONTAINED.replace(true);
    // The callers throw away whatever the work has left half done.
    let outcome = catch_unwind(AssertUnwindSafe(work));
    IS_CONTAINED.set(was_contained);
    outcome.map_err(|_| LAST_PANIC.take())
}
