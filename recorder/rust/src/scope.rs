//! The guard of an open scope, and the static that each use of a macro has.

use crate::argument::{Argument, Texts};
use crate::sys;
use std::marker::PhantomData;
use std::os::raw::c_char;
use std::sync::atomic::AtomicU64;

/// `struct mmrec_scope`
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct RawScope {
    start: u64,
    token: u64,
}

/// An open scope, which ends when it is dropped. [`begin!`](crate::begin) makes one.
///
/// A scope ends on the thread that began it, so it can neither be sent nor be held across an
/// `.await` of a future that is:
///
/// ```compile_fail,E0277
/// let scope = mmrec::begin!("parse");
/// std::thread::spawn(move || drop(scope));
/// ```
///
/// If a scope ends before one that began inside it, the inner one ends too, and is marked as
/// unfinished.
#[must_use = "the scope ends when this is dropped; use scope! for one that lasts the block"]
pub struct Scope {
    raw: RawScope,
    on_one_thread: PhantomData<*const ()>,
}

impl Scope {
    #[inline(always)]
    fn new(raw: RawScope) -> Self {
        let on_one_thread = PhantomData;
        Scope { raw, on_one_thread }
    }

    #[doc(hidden)]
    #[inline(always)]
    pub fn none() -> Self {
        Scope::new(RawScope::default())
    }

    /// `fields` are the label and the arguments.
    #[doc(hidden)]
    #[inline]
    pub fn with_fields<const N: usize>(fields: [&dyn Argument; N]) -> Self {
        let mut texts = Texts::new();
        let starts = fields.map(|field| texts.add(field));
        let pointers = starts.map(|start| texts.pointer_to(start));
        // SAFETY: there are N pointers to texts that end in NUL, and libmmrec copies them.
        Scope::new(unsafe { sys::mmrec_scope_begin_texts(pointers.as_ptr(), N) })
    }
}

impl Drop for Scope {
    #[inline(always)]
    fn drop(&mut self) {
        if self.raw.token != 0 {
            // SAFETY: this thread began the scope, and ends it once.
            unsafe { sys::mmrec_scope_end(self.raw) }
        }
    }
}

/// `struct mmrec_site`
#[repr(C)]
pub struct Site {
    label: *const c_char,
    cache: AtomicU64,
}

// SAFETY: the label is a constant, and libmmrec changes the cache only by atomic operations.
unsafe impl Sync for Site {}

#[doc(hidden)]
impl Site {
    /// `label` ends in NUL.
    pub const fn new(label: &'static str) -> Self {
        assert!(matches!(label.as_bytes(), [.., 0]));
        Site {
            label: label.as_ptr().cast(),
            cache: AtomicU64::new(0),
        }
    }

    #[inline(always)]
    pub fn begin(&'static self) -> Scope {
        // SAFETY: here and below, the site is static and its label ends in NUL.
        Scope::new(unsafe { sys::mmrec_scope_begin(self) })
    }

    /// The scope has one argument, which libmmrec spells faster than Rust if it is an integer.
    #[inline(always)]
    pub fn begin_with(&'static self, argument: &(impl Argument + ?Sized)) -> Scope {
        if let Some(number) = argument.as_number() {
            return Scope::new(unsafe { sys::mmrec_scope_begin_number(self.label, number) });
        }
        let mut texts = Texts::new();
        let start = texts.add(argument);
        let pointers = [self.label, texts.pointer_to(start)];
        Scope::new(unsafe { sys::mmrec_scope_begin_texts(pointers.as_ptr(), pointers.len()) })
    }

    #[inline(always)]
    pub fn instant(&'static self) {
        unsafe { sys::mmrec_site_instant(self) }
    }

    #[inline(always)]
    pub fn value(&'static self, value: i64) {
        unsafe { sys::mmrec_site_value(self, value) }
    }

    #[inline(always)]
    pub fn count(&'static self, amount: i64) {
        unsafe { sys::mmrec_site_count(self, amount) }
    }
}
