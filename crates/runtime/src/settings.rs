//! The `CRULLER_*` environment variables, read once.

use std::env;
use std::path::PathBuf;
use std::sync::LazyLock;

/// Which of the CPU's compilers run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tier {
    /// The first tier at once, and the optimising tier for kernels that prove hot.
    #[default]
    Auto,
    Fast,
    Opt,
}

/// The user's choices.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub tier: Tier,
    /// The SIMD width that the optimising tier must use.
    pub width: Option<u16>,
    /// Whether to keep the estimated best code, and measure no other against it.
    pub untuned: bool,
    pub threads: Option<u32>,
    /// Whether the CPU device reports that it is a GPU.
    pub cpu_as_gpu: bool,
    /// The kernel cache's directory, unless there is to be no cache.
    pub cache: Option<PathBuf>,
}

impl Settings {
    /// The settings of this process. A bad value is reported and then ignored.
    pub fn get() -> &'static Settings {
        static SETTINGS: LazyLock<Settings> = LazyLock::new(Settings::read);
        &SETTINGS
    }

    fn read() -> Settings {
        let tier = variable("CRULLER_TIER", "auto, fast or opt", |text| match text {
            "auto" => Some(Tier::Auto),
            "fast" => Some(Tier::Fast),
            "opt" => Some(Tier::Opt),
            _ => None,
        });
        let width = variable("CRULLER_WIDTH", WIDTHS, parse_width);
        let untuned = variable("CRULLER_TUNE", "on or off", |text| match text {
            "on" => Some(false),
            "off" => Some(true),
            _ => None,
        });
        let threads = variable("CRULLER_THREADS", "a number from 1 to 4096", |text| {
            text.parse().ok().filter(|threads| (1..=4096).contains(threads))
        });
        let cpu_as_gpu = variable("CRULLER_DEVICE_TYPE", "cpu or gpu", |text| match text {
            "cpu" => Some(false),
            "gpu" => Some(true),
            _ => None,
        });
        Settings {
            tier: tier.unwrap_or_default(),
            width,
            untuned: untuned.unwrap_or_default(),
            threads,
            cpu_as_gpu: cpu_as_gpu.unwrap_or_default(),
            cache: cache_directory(),
        }
    }
}

/// The SIMD widths that can be asked for, in words.
pub const WIDTHS: &str = "a power of two up to 64";

/// Reads one of the [`WIDTHS`].
pub fn parse_width(text: &str) -> Option<u16> {
    text.parse().ok().filter(|width: &u16| width.is_power_of_two() && *width <= 64)
}

fn variable<T>(name: &str, expected: &str, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
    let text = env::var_os(name).filter(|text| !text.is_empty())?;
    let value = text.to_str().and_then(parse);
    if value.is_none() {
        crate::os::tell_user(format_args!(
            "ignoring {name}={}: expected {expected}",
            text.display()
        ));
    }
    value
}

fn cache_directory() -> Option<PathBuf> {
    let absolute = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    match env::var_os("CRULLER_CACHE").filter(|text| !text.is_empty()) {
        Some(text) if text == "off" => None,
        // The application may change its directory later.
        Some(text) => std::path::absolute(text).ok(),
        None => {
            let base =
                absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
            Some(base?.join("cruller"))
        }
    }
}
