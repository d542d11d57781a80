//! Chooses the OpenCL implementation that a command works on.

use cruller_test::Platform;
use cruller_test::opencl::Error;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Choice {
    /// Use the OpenCL implementation in this shared library, or named by this .icd file
    #[arg(long, value_name = "PATH")]
    pub icd: Option<PathBuf>,
    /// Use the installed platform whose name starts with this
    #[arg(long, value_name = "NAME")]
    pub platform: Option<String>,
}

/// The copy of Cruller that is linked into the command.
pub fn own() -> Result<Platform, Error> {
    // SAFETY: This is that very function, and its platform is static.
    unsafe { Platform::listed_by(cruller::clIcdGetPlatformIDsKHR, None) }
}

impl Choice {
    pub fn is_own(&self) -> bool {
        let names_cruller = |name: &String| name.eq_ignore_ascii_case("cruller");
        self.icd.is_none() && self.platform.as_ref().is_none_or(names_cruller)
    }

    pub fn platform(&self) -> Result<Platform, Error> {
        match (&self.icd, &self.platform) {
            (Some(path), name) => Platform::from_library(path, name.as_deref()),
            (None, Some(name)) if !self.is_own() => Platform::installed(name),
            _ => own(),
        }
    }
}
