//! Stands in for `sys.rs` where the macros are compiled away.

use crate::scope::{RawScope, Site};
use crate::session::RawOptions;
use std::os::raw::{c_char, c_int};

macro_rules! do_nothing {
    ($($name:ident($($parameter:ty),*) -> $result:ty;)*) => {$(
        #[inline(always)]
        pub unsafe fn $name($(_: $parameter),*) -> $result {
            Default::default()
        }
    )*};
}

do_nothing! {
    mmrec_scope_begin(*const Site) -> RawScope;
    mmrec_scope_begin_texts(*const *const c_char, usize) -> RawScope;
    mmrec_scope_begin_number(*const c_char, i64) -> RawScope;
    mmrec_scope_end(RawScope) -> ();
    mmrec_site_instant(*const Site) -> ();
    mmrec_site_value(*const Site, i64) -> ();
    mmrec_site_count(*const Site, i64) -> ();
    mmrec_name_thread(*const c_char) -> ();

    mmrec_start(*const c_char, *const RawOptions) -> c_int;
    mmrec_stop() -> c_int;
    mmrec_flush() -> c_int;
    mmrec_snapshot() -> c_int;
}

#[inline(always)]
pub fn is_active() -> bool {
    false
}
