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

/// What the SIMD lanes of the optimising tier run along.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanes {
    Dimension(usize),
    /// The linear local id.
    Linear,
}

/// The generations of vector instructions, oldest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Instructions {
    Sse2,
    Sse4,
    Avx2,
    Avx512,
}

/// A processor to compile for in place of this one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Processor {
    /// The newest instructions to use, if this processor has them.
    pub newest: Instructions,
    /// Whether to choose among them as for Intel's processors, or as for AMD's.
    pub is_intel: Option<bool>,
}

impl Processor {
    fn parse(text: &str) -> Option<Processor> {
        let (newest, is_intel) = match text.split_once('-') {
            None => (text, None),
            Some((newest, "intel")) => (newest, Some(true)),
            Some((newest, "amd")) => (newest, Some(false)),
            Some(_) => return None,
        };
        let newest = match newest {
            "sse2" => Instructions::Sse2,
            "sse4" => Instructions::Sse4,
            "avx2" => Instructions::Avx2,
            "avx512" => Instructions::Avx512,
            _ => return None,
        };
        Some(Processor { newest, is_intel })
    }
}

/// The user's choices.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub tier: Tier,
    /// The SIMD width that the optimising tier must use.
    pub width: Option<u16>,
    pub lanes: Option<Lanes>,
    /// It holds for the whole process, so only that of [`Settings::get`] counts.
    pub processor: Option<Processor>,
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
        let lanes = variable("CRULLER_LANES", "0, 1, 2 or linear", |text| match text {
            "linear" => Some(Lanes::Linear),
            _ => text.parse().ok().filter(|&axis| axis < 3).map(Lanes::Dimension),
        });
        let processors = "sse2, sse4, avx2 or avx512, perhaps followed by -intel or -amd";
        let processor = variable("CRULLER_PROCESSOR", processors, Processor::parse);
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
            lanes,
            processor,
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
