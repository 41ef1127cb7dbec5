//! Turns Rust's values into the texts and integers that libmmrec takes.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::fmt::{self, Write};
use std::mem::MaybeUninit;
use std::os::raw::c_char;
use std::path::{Path, PathBuf};

/// A label or an argument of a scope. For a type that only has `Display`, pass
/// `format_args!("{value}")`.
pub trait Argument {
    /// Writes the text that the profile gets.
    fn write_to(&self, out: &mut dyn Write) -> fmt::Result;

    /// The text, if the value has it as it is. That saves the call of `write_to`.
    #[inline(always)]
    fn as_text(&self) -> Option<&str> {
        None
    }

    /// The value, if its text is an integer in decimal. That saves the call of `write_to`.
    #[inline(always)]
    fn as_number(&self) -> Option<i64> {
        None
    }
}

/// The operand of [`value!`](crate::value) and [`count!`](crate::count).
pub trait Integer {
    /// The nearest `i64`.
    fn saturate(self) -> i64;
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        impl Integer for $type {
            #[inline(always)]
            fn saturate(self) -> i64 {
                self.as_number().unwrap_or(if self > 0 { i64::MAX } else { i64::MIN })
            }
        }

        impl Argument for $type {
            fn write_to(&self, out: &mut dyn Write) -> fmt::Result {
                write!(out, "{self}")
            }

            #[inline(always)]
            fn as_number(&self) -> Option<i64> {
                i64::try_from(*self).ok()
            }
        }
    )*};
}
integers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);

macro_rules! displayed {
    ($($type:ty)*) => {$(
        impl Argument for $type {
            fn write_to(&self, out: &mut dyn Write) -> fmt::Result {
                write!(out, "{self}")
            }
        }
    )*};
}
displayed!(bool char f32 f64 fmt::Arguments<'_>);

macro_rules! texts {
    ($($type:ty)*) => {$(
        impl Argument for $type {
            fn write_to(&self, out: &mut dyn Write) -> fmt::Result {
                out.write_str(self)
            }

            #[inline(always)]
            fn as_text(&self) -> Option<&str> {
                Some(self)
            }
        }
    )*};
}
texts!(str String Box<str> Cow<'_, str>);

macro_rules! paths {
    ($($type:ty)*) => {$(
        impl Argument for $type {
            fn write_to(&self, out: &mut dyn Write) -> fmt::Result {
                out.write_str(&self.to_string_lossy())
            }
        }
    )*};
}
paths!(Path PathBuf OsStr OsString);

macro_rules! references {
    ($($type:ty),*) => {$(
        impl<T: Argument + ?Sized> Argument for $type {
            fn write_to(&self, out: &mut dyn Write) -> fmt::Result {
                T::write_to(self, out)
            }

            #[inline(always)]
            fn as_text(&self) -> Option<&str> {
                T::as_text(self)
            }

            #[inline(always)]
            fn as_number(&self) -> Option<i64> {
                T::as_number(self)
            }
        }
    )*};
}
references!(&T, &mut T);

const ROOM: usize = 256;

/// Texts that each end in NUL, one after the other. They are on the stack while they fit `ROOM`.
pub(crate) struct Texts {
    length: usize,
    short: [MaybeUninit<u8>; ROOM],
    long: Vec<u8>,
}

impl Texts {
    #[inline(always)]
    pub fn new() -> Self {
        Texts {
            length: 0,
            short: [MaybeUninit::uninit(); ROOM],
            long: Vec::new(),
        }
    }

    /// Returns where the text starts. A `Display` that fails leaves what it has written.
    #[inline(always)]
    pub fn add(&mut self, argument: &(impl Argument + ?Sized)) -> usize {
        let start = self.length;
        let _ = match argument.as_text() {
            Some(text) => self.write_str(text),
            None => argument.write_to(self),
        };
        self.push(&[0]);
        start
    }

    /// Valid until the texts move or grow.
    #[inline(always)]
    pub fn pointer_to(&self, start: usize) -> *const c_char {
        if self.length <= ROOM {
            self.short[start..].as_ptr().cast()
        } else {
            self.long[start..].as_ptr().cast()
        }
    }

    #[inline(always)]
    fn push(&mut self, bytes: &[u8]) {
        match self.short.get_mut(self.length..self.length + bytes.len()) {
            // SAFETY: `room` is as long as `bytes`, and the two are separate borrows.
            Some(room) => unsafe {
                let to: *mut u8 = room.as_mut_ptr().cast();
                to.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            },
            None => self.push_to_heap(bytes),
        }
        self.length += bytes.len();
    }

    #[cold]
    fn push_to_heap(&mut self, bytes: &[u8]) {
        if let Some(written) = self.short.get(..self.length) {
            // SAFETY: `push` has written the first `length` bytes.
            let written = written.iter().map(|byte| unsafe { byte.assume_init() });
            self.long.extend(written);
        }
        self.long.extend_from_slice(bytes);
    }
}

impl Write for Texts {
    #[inline(always)]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push(text.as_bytes());
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::ffi::CStr;

    #[test]
    fn texts_read_back_on_either_side_of_the_stack_buffers_end() {
        for length in ROOM - 12..ROOM + 4 {
            let long = "x".repeat(length);
            let mut texts = Texts::new();
            let starts = [texts.add(&-5), texts.add(&long), texts.add(&'é')];
            let read = starts.map(|start| unsafe { CStr::from_ptr(texts.pointer_to(start)) });
            assert_eq!(read.map(|text| text.to_str().unwrap()), ["-5", &long, "é"]);
        }
    }

    #[test]
    fn an_integer_beyond_64_bits_saturates_as_a_value_and_is_text_as_an_argument() {
        assert_eq!(u64::MAX.saturate(), i64::MAX);
        assert_eq!(i128::MIN.saturate(), i64::MIN);
        assert_eq!((7usize.as_number(), u64::MAX.as_number()), (Some(7), None));
    }
}
