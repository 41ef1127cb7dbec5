//! libmmrec's functions, as `mmrec.h` declares them.

use crate::scope::{RawScope, Site};
use crate::session::RawOptions;
use std::os::raw::{c_char, c_int};
use std::sync::atomic::{AtomicI32, Ordering};

extern "C" {
    static mmrec_active: AtomicI32;

    pub fn mmrec_scope_begin(site: *const Site) -> RawScope;
    pub fn mmrec_scope_begin_texts(texts: *const *const c_char, count: usize) -> RawScope;
    pub fn mmrec_scope_begin_number(label: *const c_char, number: i64) -> RawScope;
    pub fn mmrec_scope_end(scope: RawScope);
    pub fn mmrec_site_instant(site: *const Site);
    pub fn mmrec_site_value(site: *const Site, value: i64);
    pub fn mmrec_site_count(site: *const Site, amount: i64);
    pub fn mmrec_name_thread(name: *const c_char);

    pub fn mmrec_start(directory: *const c_char, options: *const RawOptions) -> c_int;
    pub fn mmrec_stop() -> c_int;
    pub fn mmrec_flush() -> c_int;
    pub fn mmrec_snapshot() -> c_int;
}

#[inline(always)]
pub fn is_active() -> bool {
    // SAFETY: libmmrec changes this int only by atomic operations.
    let is_active = unsafe { mmrec_active.load(Ordering::Relaxed) != 0 };
    if is_active {
        unlikely();
    }
    is_active
}

/// Has the compiler put the code that records out of the program's way.
#[cold]
#[inline(always)]
fn unlikely() {}
