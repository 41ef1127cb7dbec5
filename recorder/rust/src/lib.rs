//! Records where a program spends its time, for `mmprof` to read.
//!
//! ```
//! fn parse(path: &str, text: &str) {
//!     mmrec::scope!("parse", path);
//!     mmrec::count!("bytes", text.len());
//! }
//! # parse("a.txt", "a");
//! ```
//!
//! The macros record under the `mmrec` command, or after [`start`]. Otherwise each costs a load and
//! a branch, and evaluates none of its operands. The feature `disable` compiles them away, as does
//! any target but Linux.
#![warn(missing_docs, unsafe_op_in_unsafe_fn)]

mod argument;
mod macros;
mod scope;
mod session;
#[cfg_attr(
    any(feature = "disable", not(target_os = "linux")),
    path = "sys_absent.rs"
)]
mod sys;

pub use argument::{Argument, Integer};
pub use scope::Scope;
pub use session::{flush, name_thread, snapshot, start, stop, Options};

/// What the macros expand to.
#[doc(hidden)]
pub use scope::Site;

/// Whether the macros are recording: a guard for work that only prepares their operands.
#[inline(always)]
pub fn is_active() -> bool {
    sys::is_active()
}
