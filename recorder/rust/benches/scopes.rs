//! The loops of `tests/bench/scopes.c` in Rust, for `tests/bench/rust.py` to time beside them.
//!
//!     scopes MODE 1 SCOPES DIRECTORY

use std::{env, io};

const PATHS: [&str; 4] = [
    "src/main.c",
    "src/parser/lexer.c",
    "include/mmrec.h",
    "src/back_end/register_allocator.c",
];

fn repeat(rounds: usize, body: impl Fn(usize)) {
    (1..=rounds).rev().for_each(body);
}

fn main() -> io::Result<()> {
    let words: Vec<String> = env::args().collect();
    let (mode, rounds, folder) = match &words[..] {
        [_, mode, _, rounds, folder] => (mode.as_str(), rounds.parse().expect("a number"), folder),
        _ => panic!("run ./dev bench rust"),
    };
    if mode != "off" {
        mmrec::start(folder)?;
    }
    match mode {
        "scope" | "off" => repeat(rounds, |_| drop(mmrec::begin!("empty"))),
        "number" => repeat(rounds, |i| drop(mmrec::begin!("empty", i))),
        "text" => repeat(rounds, |i| drop(mmrec::begin!("empty", PATHS[i & 3]))),
        "count" => repeat(rounds, |_| mmrec::count!("bumps")),
        _ => panic!("there is no mode {mode}"),
    }
    mmrec::stop()
}
