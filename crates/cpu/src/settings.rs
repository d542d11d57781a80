//! What the user can choose about the CPU device.

use cruller_check::Mode;
use cruller_env as env;
use cruller_runtime::cache::Cache;
use cruller_target::Name;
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

/// Whether other forms of hot code are measured against the estimated best.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tuning {
    /// As the time that it has run pays for them.
    #[default]
    On,
    Off,
    /// At once, whatever that costs.
    Eager,
}

/// What the SIMD lanes of the optimising tier run along.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanes {
    Dimension(usize),
    /// The linear local id.
    Linear,
    /// The iterations of a work-item's own loops, wherever that is possible.
    Loops,
}

/// The user's choices. `processor`, `threads`, `is_under_perf` and `debug_folder` hold for the whole process, so
/// only those of [`Settings::get`] count.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub tier: Tier,
    /// The SIMD width that the optimising tier must use.
    pub width: Option<u16>,
    pub lanes: Option<Lanes>,
    /// A lesser processor to compile for. One of another architecture is only for showing code.
    pub processor: Option<Name>,
    pub tuning: Tuning,
    pub threads: Option<u32>,
    /// Whether the CPU device reports that it is a GPU.
    pub cpu_as_gpu: bool,
    /// Whether code runs from files that `perf` can read.
    pub is_under_perf: bool,
    /// If every program is to be built for a debugger, where their sources go.
    pub debug_folder: Option<std::path::PathBuf>,
    /// How kernels are checked for bugs, if they are.
    pub check: Option<Mode>,
    pub cache: Option<Cache>,
}

impl Settings {
    /// The settings of this process. A bad value is reported and then ignored.
    pub fn get() -> &'static Settings {
        static SETTINGS: LazyLock<Settings> = LazyLock::new(Settings::read);
        &SETTINGS
    }

    fn read() -> Settings {
        let tiers = [("auto", Tier::Auto), ("fast", Tier::Fast), ("opt", Tier::Opt)];
        let lanes = [
            ("0", Lanes::Dimension(0)),
            ("1", Lanes::Dimension(1)),
            ("2", Lanes::Dimension(2)),
            ("linear", Lanes::Linear),
            ("loops", Lanes::Loops),
        ];
        Settings {
            tier: env::TIER.choose(&tiers).unwrap_or_default(),
            width: env::WIDTH.parse(parse_width),
            lanes: env::LANES.choose(&lanes),
            processor: env::PROCESSOR.parse(|text| text.parse().ok()),
            tuning: env::TUNE
                .choose(&[("on", Tuning::On), ("off", Tuning::Off), ("eager", Tuning::Eager)])
                .unwrap_or_default(),
            threads: env::THREADS
                .parse(|text| text.parse().ok().filter(|threads| (1..=4096).contains(threads))),
            cpu_as_gpu: env::DEVICE_TYPE
                .choose(&[("cpu", false), ("gpu", true)])
                .unwrap_or_default(),
            // `perf` sets that variable for the programs that it starts.
            is_under_perf: env::PERF
                .choose(&[("0", false), ("1", true)])
                .unwrap_or_else(|| std::env::var_os("PERF_BUILDID_DIR").is_some()),
            debug_folder: env::DEBUG.raw().map(Into::into),
            check: env::CHECK.parse(parse_check).flatten(),
            cache: Cache::get().cloned(),
        }
    }
}

fn parse_check(text: &str) -> Option<Option<Mode>> {
    match text {
        "0" | "off" | "false" => Some(None),
        "1" | "on" | "true" => Some(Some(Mode::Usual)),
        "strict" => Some(Some(Mode::Strict)),
        _ => None,
    }
}

/// The SIMD widths that can be asked for, in words.
pub const WIDTHS: &str = env::WIDTH.expected;

/// Reads one of the [`WIDTHS`].
pub fn parse_width(text: &str) -> Option<u16> {
    text.parse().ok().filter(|width: &u16| width.is_power_of_two() && *width <= 64)
}
