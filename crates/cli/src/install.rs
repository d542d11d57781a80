//! `cruller install` and `cruller uninstall`, which tell the ICD loader about the library.

use crate::{Error, show};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::ExitCode;
use std::{fs, io};

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder that the ICD loader reads
    #[arg(long, value_name = "FOLDER", default_value = "/etc/OpenCL/vendors")]
    vendors: PathBuf,
}

/// The library that was built or installed with this command. `cargo install` gives it the last of these names.
pub fn library() -> Result<PathBuf, Error> {
    let command = std::env::current_exe()?;
    let folder = command.parent().ok_or("the command is in no folder")?;
    let places =
        ["libcruller.so", "../lib/libcruller.so", "../lib/cruller/libcruller.so", "cruller-opencl"];
    let found = places.iter().find_map(|place| folder.join(place).canonicalize().ok());
    let missing = || {
        format!("other programs need libcruller.so, which is not in or near {}", folder.display())
    };
    Ok(found.ok_or_else(missing)?)
}

impl Arguments {
    fn entry(&self) -> PathBuf {
        self.vendors.join("cruller.icd")
    }

    fn failure(&self, error: io::Error) -> String {
        let advice = match error.kind() {
            ErrorKind::PermissionDenied => {
                "; use sudo, or `cruller run`, which needs no installation"
            }
            _ => "",
        };
        format!("cannot change {}: {error}{advice}", self.entry().display())
    }
}

pub fn install(arguments: &Arguments) -> Result<ExitCode, Error> {
    let library = library()?;
    let entry = arguments.entry();
    fs::create_dir_all(&arguments.vendors)
        .and_then(|()| fs::write(&entry, [library.as_os_str().as_bytes(), b"\n"].concat()))
        .and_then(|()| fs::set_permissions(&entry, fs::Permissions::from_mode(0o644)))
        .map_err(|error| arguments.failure(error))?;
    show(&format!("registered {} in {}\n", library.display(), entry.display()));
    Ok(ExitCode::SUCCESS)
}

pub fn uninstall(arguments: &Arguments) -> Result<ExitCode, Error> {
    let entry = arguments.entry();
    show(&match fs::remove_file(&entry) {
        Ok(()) => format!("removed {}\n", entry.display()),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            format!("there is no {}\n", entry.display())
        }
        Err(error) => return Err(arguments.failure(error).into()),
    });
    Ok(ExitCode::SUCCESS)
}
