//! Calling libhdf5 under its lock.
//!
//! [`call!`], [`adopt!`] and [`ask!`] take only [`Argument`]s, which have no length to get wrong. A
//! call that passes a buffer or a callback does not compile with them: it needs [`checked!`] in an
//! `unsafe` block, for which clippy demands a reason.

use std::ffi::{CStr, CString, c_char};

use hdf5_sys::h5d::H5D_layout_t;
use hdf5_sys::h5s::H5S_class_t;
use hdf5_sys::h5t::H5T_cset_t;

/// Evaluates a call of libhdf5 under the lock, and turns its failure into an error.
macro_rules! checked {
    ($call:expr) => {
        hdf5::sync::sync(|| hdf5::h5check($call))
    };
}

/// The answer of a function that takes no buffer, without a look at whether it failed.
macro_rules! ask {
    ($function:ident($($argument:expr),* $(,)?)) => {
        hdf5::sync::sync(|| {
            // SAFETY: the only pointers are to terminated strings, and libhdf5 checks identifiers.
            unsafe { $function($($crate::h5::calls::Argument::into_c($argument)),*) }
        })
    };
}

/// Calls a function that takes no buffer, and turns its failure into an error.
macro_rules! call {
    ($function:ident $arguments:tt) => {
        checked!(ask!($function $arguments))
    };
}

/// Calls a function that takes no buffer, and takes ownership of the identifier that it makes.
macro_rules! adopt {
    ($kind:ty, $function:ident $arguments:tt) => {
        call!($function $arguments).and_then(|id| {
            // SAFETY: the identifier is new, so nothing else will close it.
            unsafe { hdf5::from_id::<$kind>(id) }
        })
    };
}

/// A number, an enum or a terminated string, which libhdf5 takes as a `C`.
pub trait Argument<C> {
    fn into_c(self) -> C;
}

macro_rules! passed_by_value {
    ($($kind:ty),*) => {$(
        impl Argument<$kind> for $kind {
            fn into_c(self) -> $kind {
                self
            }
        }
    )*};
}

passed_by_value!(u8, u32, u64, usize, i32, i64, H5D_layout_t, H5S_class_t, H5T_cset_t);

impl Argument<*const c_char> for &CStr {
    fn into_c(self) -> *const c_char {
        self.as_ptr()
    }
}

impl Argument<*const c_char> for &CString {
    fn into_c(self) -> *const c_char {
        self.as_ptr()
    }
}
