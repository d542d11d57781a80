//! Gives a file to source that came as a string, since `gdb` and `perf` show only files.

use crate::settings::Settings;
use cruller_runtime::Executable;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// A temporary folder, and the process that made it.
static TEMPORARY: OnceLock<io::Result<(PathBuf, u32)>> = OnceLock::new();

/// The folder for what tools read. Unless `perf` needs it later, one that is ours goes when the process exits.
pub fn folder() -> io::Result<&'static Path> {
    extern "C" fn remove() {
        if let Some(Ok((folder, maker))) = TEMPORARY.get()
            && *maker == std::process::id()
        {
            let _ = std::fs::remove_dir_all(folder);
        }
    }
    let settings = Settings::get();
    if let Some(folder) = &settings.debug_folder {
        return Ok(folder);
    }
    let made = TEMPORARY.get_or_init(|| {
        let folder = tempfile::Builder::new().prefix("cruller-").tempdir()?.keep();
        if !settings.is_under_perf {
            // SAFETY: The library is never unloaded.
            unsafe { libc::atexit(remove) };
        }
        Ok((folder, std::process::id()))
    });
    made.as_ref().map(|made| made.0.as_path()).map_err(|error| error.kind().into())
}

/// A path for each of a program's files.
pub fn paths(executable: &Executable) -> Vec<String> {
    let path = |(file, index): (&cruller_ir::SourceFile, u16)| {
        let is_string = file.name == cruller_runtime::SOURCE_NAME;
        let written = executable.source_text(index).filter(|_| is_string).and_then(|text| {
            let written = write(executable.digest(), index, text);
            written.inspect_err(|error| tracing::warn!("cannot save a source: {error}")).ok()
        });
        let path = written.or_else(|| std::fs::canonicalize(&file.name).ok());
        path.map_or_else(|| file.name.clone(), |path| path.display().to_string())
    };
    executable.module().files.iter().zip(0..).map(path).collect()
}

/// All have one name, so that `break source.cl:7` can be said before any exists.
fn write(digest: &[u8], index: u16, text: &[u8]) -> io::Result<PathBuf> {
    let program: String = digest.iter().take(6).map(|byte| format!("{byte:02x}")).collect();
    let folder = folder()?.join(format!("{program}-{index}"));
    std::fs::create_dir_all(&folder)?;
    let path = folder.join("source.cl");
    std::fs::write(&path, text)?;
    std::path::absolute(path)
}
