//! Starts and stops recording, in a program that does not run under `mmrec`.

use crate::argument::{Argument, Texts};
use crate::sys;
use std::ffi::CString;
use std::io;
use std::mem;
use std::os::raw::{c_char, c_int};
use std::path::Path;
use std::ptr;

/// `struct mmrec_options`, which grows only at its end.
#[repr(C)]
pub struct RawOptions {
    size: usize,
    counter: *const c_char,
    flags: u64,
    pool_size: u64,
    max_size: u64,
    error: *mut c_char,
    error_size: usize,
    program: *const c_char,
    command: *const c_char,
    process_id: u64,
    monotonic_start: u64,
    start_time: u64,
    host: *const c_char,
    tags: *const c_char,
    keep_last: u64,
    triggers: *const c_char,
    max_snapshots: u64,
}

/// How to record. The `MMREC_*` environment variables fill in what is not set here.
///
/// ```no_run
/// mmrec::Options::new().counter("task-clock").start("profiles")?;
/// # std::io::Result::Ok(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Options {
    counter: Option<String>,
    max_size: u64,
    keep_last: u64,
    triggers: Option<String>,
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Options::default()
    }

    /// What to count in place of wall time. `mmrec --list-counters` has the names.
    pub fn counter(&mut self, name: &str) -> &mut Self {
        self.counter = Some(name.into());
        self
    }

    /// The size in bytes that `mmrec --max-size` sets.
    pub fn max_size(&mut self, bytes: u64) -> &mut Self {
        self.max_size = bytes;
        self
    }

    /// Makes the recording a flight recorder, which keeps this many bytes of the newest events.
    pub fn keep_last(&mut self, bytes: u64) -> &mut Self {
        self.keep_last = bytes;
        self
    }

    /// Which scopes make the flight recorder save a snapshot, as `"request>50ms;query*>1s"`.
    pub fn triggers(&mut self, list: &str) -> &mut Self {
        self.triggers = Some(list.into());
        self
    }

    /// As [`start`], with these options.
    pub fn start(&self, folder: impl AsRef<Path>) -> io::Result<()> {
        let folder = CString::new(path_bytes(folder.as_ref()))?;
        let counter = self.counter.as_deref().map(CString::new).transpose()?;
        let triggers = self.triggers.as_deref().map(CString::new).transpose()?;
        let mut cause = [0u8; 512];
        let options = RawOptions {
            size: mem::size_of::<RawOptions>(),
            counter: counter.as_ref().map_or(ptr::null(), |name| name.as_ptr()),
            max_size: self.max_size,
            error: cause.as_mut_ptr().cast(),
            error_size: cause.len(),
            keep_last: self.keep_last,
            triggers: triggers.as_ref().map_or(ptr::null(), |list| list.as_ptr()),
            // SAFETY: every member is an integer or a raw pointer, and 0 is its default.
            ..unsafe { mem::zeroed() }
        };
        // SAFETY: the texts end in NUL, and `error` has room for `error_size` bytes.
        let result = check(unsafe { sys::mmrec_start(folder.as_ptr(), &options) });
        result.map_err(|error| match cause.split(|&byte| byte == 0).next() {
            Some([]) | None => error,
            Some(text) => io::Error::new(error.kind(), String::from_utf8_lossy(text)),
        })
    }
}

#[cfg(unix)]
fn path_bytes(path: &Path) -> Vec<u8> {
    std::os::unix::ffi::OsStrExt::as_bytes(path.as_os_str()).into()
}

#[cfg(not(unix))]
fn path_bytes(path: &Path) -> Vec<u8> {
    path.to_string_lossy().into_owned().into()
}

fn check(result: c_int) -> io::Result<()> {
    if result < 0 {
        return Err(io::Error::from_raw_os_error(-result));
    }
    Ok(())
}

/// Makes the macros record to a new file in `folder`, which is created if needed. If they are
/// recording already, as under `mmrec`, they go on as they are.
pub fn start(folder: impl AsRef<Path>) -> io::Result<()> {
    Options::new().start(folder)
}

/// Ends the recording, as the program's exit does. Scopes that are open on any thread end now, and
/// are marked as unfinished.
pub fn stop() -> io::Result<()> {
    // SAFETY: here and below, any thread may call the function at any time.
    check(unsafe { sys::mmrec_stop() })
}

/// Writes what has been recorded so far to the profile.
pub fn flush() -> io::Result<()> {
    check(unsafe { sys::mmrec_flush() })
}

/// Saves what the flight recorder holds to `snapshot-N` in the recording's folder, and returns N
/// once that is written; or `None` if nothing is being recorded. It fails for a recording that has
/// no flight recorder.
pub fn snapshot() -> io::Result<Option<u32>> {
    let result = unsafe { sys::mmrec_snapshot() };
    check(result)?;
    Ok((result > 0).then_some(result.unsigned_abs()))
}

/// Names the calling thread in the profile. Without this call, a thread has the first 15 bytes of
/// the name that `std::thread::Builder` gave it.
pub fn name_thread(name: impl Argument) {
    if sys::is_active() {
        let mut texts = Texts::new();
        let start = texts.add(&name);
        // SAFETY: the text ends in NUL, and libmmrec copies it.
        unsafe { sys::mmrec_name_thread(texts.pointer_to(start)) }
    }
}
