//! Builds libmmrec from the sources under `c/`, or with the feature `system` asks pkg-config for it.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const FLAGS: &[&str] = &[
    "-std=c11",
    "-O2",
    "-fPIC",
    "-fno-plt",
    "-fvisibility=hidden",
    "-D_GNU_SOURCE",
    "-D_FILE_OFFSET_BITS=64",
    "-Ic",
];

/// Of each file that has a stand-in named `*_absent.c`, the one that is not built. With `uring.c`,
/// every program would need liburing.
const UNUSED: &[&str] = &["uring.c", "perf_counter_absent.c", "pfm_absent.c"];

fn variable(name: &str) -> Option<String> {
    println!("cargo:rerun-if-env-changed={name}");
    env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// A setting such as `CC`, under the names that the `cc` crate has made usual.
fn setting(name: &str) -> Option<String> {
    let target = env::var("TARGET").ok()?;
    variable(&format!("{name}_{target}"))
        .or_else(|| variable(&format!("{name}_{}", target.replace('-', "_"))))
        .or_else(|| variable(&format!("TARGET_{name}")))
        .or_else(|| variable(name))
}

/// `tool` may have several words, as `ccache gcc` has.
fn command(tool: &str) -> Command {
    let mut words = tool.split_whitespace();
    let mut command = Command::new(words.next().unwrap_or(tool));
    command.args(words);
    command
}

fn run(command: &mut Command) -> Result<String> {
    let done = command
        .output()
        .map_err(|cause| format!("cannot run {:?}: {cause}", command.get_program()))?;
    if !done.status.success() {
        let said = String::from_utf8_lossy(&done.stderr);
        return Err(format!("{command:?} failed:\n{said}").into());
    }
    Ok(String::from_utf8(done.stdout)?)
}

fn link_installed() -> Result<()> {
    variable("PKG_CONFIG_PATH");
    let tool = setting("PKG_CONFIG").unwrap_or_else(|| "pkg-config".into());
    let folder = run(command(&tool).args(["--variable=libdir", "--print-errors", "mmrec"]))
        .map_err(|cause| {
            format!("{cause}\nInstall libmmrec-dev, or leave out the feature \"system\".")
        })?;
    println!("cargo:rustc-link-search=native={}", folder.trim_end());
    println!("cargo:rustc-link-lib=dylib=mmrec");
    Ok(())
}

fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder)? {
        paths.push(entry?.path());
    }
    paths.sort();
    Ok(paths)
}

fn list_sources() -> Result<Vec<PathBuf>> {
    let mut paths = list(Path::new("c/counters"))?;
    for folder in list(Path::new("c/recorder"))? {
        if folder.is_dir() {
            paths.extend(list(&folder)?);
        }
    }
    paths.retain(|path| {
        path.extension() == Some("c".as_ref()) && !UNUSED.iter().any(|name| path.ends_with(name))
    });
    Ok(paths)
}

/// Returns the object's path. `compiler` has the user's flags.
fn compile(compiler: &str, source: &Path, output: &Path) -> Result<PathBuf> {
    let object = output.join(source.to_string_lossy().replace('/', "-") + ".o");
    let result = run(command(compiler)
        .arg("-c")
        .arg(source)
        .arg("-o")
        .arg(&object));
    // pfm.c needs only libpfm4's header, since it loads the library on demand.
    if result.is_err() && source.ends_with("pfm.c") {
        return compile(compiler, &source.with_file_name("pfm_absent.c"), output);
    }
    result.map(|_| object)
}

fn build_from_source() -> Result<()> {
    println!("cargo:rerun-if-changed=c");
    let output = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    let is_cross = env::var("TARGET")? != env::var("HOST")?;
    let cross_linker = env::var("RUSTC_LINKER").ok().filter(|_| is_cross);
    let compiler = format!(
        "{} {} {}",
        setting("CC")
            .or(cross_linker)
            .unwrap_or_else(|| "cc".into()),
        FLAGS.join(" "),
        setting("CFLAGS").unwrap_or_default()
    );
    let sources = list_sources()?;
    let jobs: usize = env::var("NUM_JOBS")?.parse()?;
    let compile_share = |share: &[PathBuf]| -> Result<Vec<PathBuf>> {
        let objects = share.iter().map(|path| compile(&compiler, path, &output));
        objects.collect()
    };
    let shares: Vec<_> = thread::scope(|scope| {
        let workers: Vec<_> = sources
            .chunks(sources.len() / jobs + 1)
            .map(|share| scope.spawn(move || compile_share(share)))
            .collect();
        workers.into_iter().map(|worker| worker.join()).collect()
    });

    let library = output.join("libmmrec.a");
    let mut archiver = command(&setting("AR").unwrap_or_else(|| "ar".into()));
    archiver.arg("crs").arg(&library);
    for share in shares {
        archiver.args(share.map_err(|_| "a compiling thread panicked")??);
    }
    // ar would keep the objects of sources that are gone.
    if library.exists() {
        fs::remove_file(&library)?;
    }
    run(&mut archiver)?;
    println!("cargo:rustc-link-search=native={}", output.display());
    println!("cargo:rustc-link-lib=static=mmrec");
    Ok(())
}

fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    let has_feature = |name| env::var_os(format!("CARGO_FEATURE_{name}")).is_some();
    if has_feature("DISABLE") || env::var("CARGO_CFG_TARGET_OS").as_deref() != Ok("linux") {
        return;
    }
    let result = if has_feature("SYSTEM") {
        link_installed()
    } else {
        build_from_source()
    };
    if let Err(cause) = result {
        eprintln!("mmrec: no libmmrec to link: {cause}");
        std::process::exit(1);
    }
}
