//! The macros. Each evaluates its operands only while recording.

/// Records an interval from here to the end of the block.
///
/// A literal label is stored once. Any other label, and the arguments after it, are
/// [`Argument`](crate::Argument)s, which are borrowed and copied on each use. A text ends at its
/// first NUL.
///
/// ```
/// # let (path, line, pass) = (std::path::Path::new("a.c"), 7, String::from("fold"));
/// mmrec::scope!("compile");
/// mmrec::scope!("parse", path, line);
/// mmrec::scope!(pass);
/// ```
#[macro_export]
macro_rules! scope {
    ($($field:tt)+) => {
        let _scope = $crate::begin!($($field)+);
    };
}

/// As [`scope!`], but gives the [`Scope`](crate::Scope), for one that ends before its block does.
///
/// ```
/// let loading = mmrec::begin!("load");
/// drop(loading);
/// ```
#[macro_export]
macro_rules! begin {
    ($label:literal $(,)?) => {
        $crate::__if_active!($crate::__site!($label).begin(), $crate::Scope::none())
    };
    ($label:literal, $argument:expr $(,)?) => {
        $crate::__if_active!($crate::__site!($label).begin_with(&$argument), $crate::Scope::none())
    };
    ($($field:expr),+ $(,)?) => {
        $crate::__if_active!($crate::Scope::with_fields([$(&&$field),+]), $crate::Scope::none())
    };
}

/// Records that something happened at this moment.
///
/// ```
/// mmrec::instant!("cache_miss");
/// ```
#[macro_export]
macro_rules! instant {
    ($label:literal $(,)?) => {
        $crate::__if_active!($crate::__site!($label).instant(), ())
    };
}

/// Records a level at this moment, which becomes a track in a trace.
///
/// ```
/// # let queue = [1, 2];
/// mmrec::value!("queue", queue.len());
/// ```
#[macro_export]
macro_rules! value {
    ($label:literal, $value:expr $(,)?) => {
        $crate::__if_active!(
            $crate::__site!($label).value($crate::Integer::saturate($value)),
            ()
        )
    };
}

/// Adds an amount, or 1, to a total, which is one event however often it grows.
///
/// ```
/// mmrec::count!("tokens");
/// mmrec::count!("bytes", 512);
/// ```
#[macro_export]
macro_rules! count {
    ($label:literal $(,)?) => {
        $crate::count!($label, 1)
    };
    ($label:literal, $amount:expr $(,)?) => {
        $crate::__if_active!(
            $crate::__site!($label).count($crate::Integer::saturate($amount)),
            ()
        )
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __if_active {
    ($recording:expr, $otherwise:expr) => {
        match $crate::is_active() {
            true => $recording,
            false => $otherwise,
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __site {
    ($label:literal) => {{
        static SITE: $crate::Site = $crate::Site::new(::core::concat!($label, "\0"));
        &SITE
    }};
}
