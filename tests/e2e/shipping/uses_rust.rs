//! Uses every macro and function of the crate, with known results. An argument names a folder to
//! record to by itself.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;
use std::{env, panic, thread};

fn lex(steps: u32) {
    mmrec::scope!("lex");
    let mut state = 0;
    for step in 0..steps {
        unsafe { std::ptr::write_volatile(&mut state, step) };
    }
    mmrec::count!("tokens", steps);
}

fn parse(name: &str) {
    mmrec::scope!("parse", name);
    lex(1000);
    lex(2000);
}

fn noisy() -> u8 {
    println!("evaluated");
    7
}

fn fly() {
    assert_eq!(mmrec::snapshot().unwrap(), None);
    let mut options = mmrec::Options::new();
    options.keep_last(1 << 20).triggers("slow>1ms");
    options.start("flight").unwrap();
    parse("a.c");
    println!("{:?}", mmrec::snapshot().unwrap());
    mmrec::scope!("slow", 42);
    thread::sleep(Duration::from_millis(2));
}

fn main() {
    if env::var_os("FLY").is_some() {
        return fly();
    }
    if let Some(folder) = env::args_os().nth(1) {
        let refusal = mmrec::Options::new().counter("no-such").start(&folder);
        eprintln!("{:?}", refusal.map_err(|error| error.to_string()));
        mmrec::start(&folder).unwrap();
    }
    for name in ["a.c", "größe.c", "cut\0off"] {
        parse(name);
    }
    {
        let (pass, path) = (
            String::from("fold"),
            Path::new(OsStr::from_bytes(b"\xff.c")),
        );
        mmrec::scope!(
            pass,
            path,
            -3,
            true,
            format_args!("{:.1}", 0.25),
            "x".repeat(300)
        );
        drop(mmrec::begin!("id", u64::MAX));
        drop(mmrec::begin!("id", noisy()));
        mmrec::instant!("miss");
        mmrec::value!("queue", pass.len());
    }
    let worker = thread::spawn(|| {
        mmrec::name_thread("a worker with a long name");
        mmrec::scope!("doomed");
        panic::resume_unwind(Box::new(()));
    });
    assert!(worker.join().is_err());
    let outer = mmrec::begin!("outer");
    let inner = mmrec::begin!("outlives");
    drop(outer);
    drop(inner);
    mmrec::flush().unwrap();
    if env::args().len() > 1 {
        mmrec::stop().unwrap();
        assert!(!mmrec::is_active());
        parse("too late");
    }
}
