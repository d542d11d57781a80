//! Build options, the device's capabilities, and the dialect of OpenCL C that they select.

use std::path::PathBuf;

const DEFAULT_VERSION: u16 = 120;

/// Options that permit something, and that linking takes too but has no use for.
const MATH_PERMISSIONS: &[&str] = &[
    "-cl-denorms-are-zero",
    "-cl-no-signed-zeros",
    "-cl-no-signed-zeroes",
    "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only",
    "-cl-fast-relaxed-math",
    "-cl-no-subgroup-ifp",
];

/// Options that ask for what this compiler always does.
const DEFAULTS: &[&str] = &["-cl-kernel-arg-info", "-cl-strict-aliasing"];

/// The options of `clBuildProgram`, `clCompileProgram` or `clLinkProgram`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// `-D` options in order, as `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// `-I` options in order.
    pub include_dirs: Vec<PathBuf>,
    /// `-cl-std`, such as 120.
    pub version: Option<u16>,
    pub single_precision_constant: bool,
    pub fast_relaxed_math: bool,
    pub unsafe_math: bool,
    pub finite_math_only: bool,
    pub uniform_groups: bool,
    pub exact_division: bool,
    /// Whether any product may be fused with any sum.
    pub mad_enable: bool,
    /// `-cl-nv-maxrregcount`.
    pub most_registers: Option<u32>,
    pub opt_disable: bool,
    /// `-g`.
    pub debug: bool,
    /// `-w`.
    pub no_warnings: bool,
    /// What follows each `-W`, in order, such as `error` or `no-format`.
    pub warning_switches: Vec<String>,
    pub create_library: bool,
    /// Promises that no other translation unit will be linked, so that only what the kernels
    /// reach is lowered and an undefined function is reported where it is called. No option
    /// sets it.
    pub whole_program: bool,
}

/// What is wrong with a string of options.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum OptionError {
    #[error("unknown option '{0}'")]
    Unknown(String),
    #[error("option '{0}' needs a value")]
    MissingValue(String),
    #[error("unknown version of OpenCL C in '{0}'")]
    Version(String),
    #[error("a quotation in the options is not closed")]
    OpenQuote,
    #[error("option '-enable-link-options' needs '-create-library'")]
    LinkOptionsWithoutLibrary,
}

impl Options {
    /// Reads the options for compiling or building.
    pub fn parse(text: &str) -> Result<Options, OptionError> {
        Options::parse_with(text, version)
    }

    /// The same for SPIR-V or a binary, where `-cl-std` may name any language.
    pub fn parse_without_source(text: &str) -> Result<Options, OptionError> {
        Options::parse_with(text, |_| Some(DEFAULT_VERSION))
    }

    fn parse_with(text: &str, version: fn(&str) -> Option<u16>) -> Result<Options, OptionError> {
        let mut options = Options::default();
        let mut words = split(text)?.into_iter();
        while let Some(word) = words.next() {
            if let Some(flag @ ("-D" | "-I")) = word.get(..2) {
                let attached = Some(word[2..].to_owned()).filter(|value| !value.is_empty());
                let value = attached.or_else(|| words.next());
                let value = value.ok_or_else(|| OptionError::MissingValue(word.clone()))?;
                match flag {
                    "-D" => options.defines.push(value),
                    _ => options.include_dirs.push(value.into()),
                }
            } else if let Some(name) =
                word.strip_prefix("-cl-std=").or(word.strip_prefix("-cl-nv-cstd="))
            {
                options.version = Some(version(name).ok_or(OptionError::Version(word))?);
            } else if let Some(rest) = word.strip_prefix("-cl-nv-") {
                let (name, attached) =
                    rest.split_once('=').map_or((rest, None), |(a, b)| (a, Some(b)));
                let mut value = || {
                    let value = attached.map(str::to_owned).or_else(|| words.next());
                    value.ok_or_else(|| OptionError::MissingValue(word.clone()))
                };
                match name {
                    "maxrregcount" => {
                        let count = value()?
                            .parse()
                            .map_err(|_| OptionError::MissingValue(word.clone()))?;
                        options.most_registers = Some(count);
                    }
                    "opt-level" | "arch" => drop(value()?),
                    "verbose" => {}
                    _ => return Err(OptionError::Unknown(word)),
                }
            } else {
                options.set_flag(word)?;
            }
        }
        Ok(options)
    }

    /// Reads the options for linking.
    pub fn parse_link(text: &str) -> Result<Options, OptionError> {
        let mut options = Options::default();
        let mut link_options = false;
        for word in split(text)? {
            match word.as_str() {
                "-create-library" => options.create_library = true,
                "-enable-link-options" => link_options = true,
                other if MATH_PERMISSIONS.contains(&other) => {}
                _ => return Err(OptionError::Unknown(word)),
            }
        }
        if link_options && !options.create_library {
            return Err(OptionError::LinkOptionsWithoutLibrary);
        }
        Ok(options)
    }

    fn set_flag(&mut self, word: String) -> Result<(), OptionError> {
        match word.as_str() {
            "-cl-single-precision-constant" => self.single_precision_constant = true,
            "-cl-fast-relaxed-math" => {
                (self.fast_relaxed_math, self.unsafe_math, self.finite_math_only) =
                    (true, true, true)
            }
            "-cl-unsafe-math-optimizations" => self.unsafe_math = true,
            "-cl-finite-math-only" => self.finite_math_only = true,
            "-cl-uniform-work-group-size" => self.uniform_groups = true,
            "-cl-fp32-correctly-rounded-divide-sqrt" => self.exact_division = true,
            "-cl-mad-enable" => self.mad_enable = true,
            "-cl-opt-disable" => self.opt_disable = true,
            "-g" => self.debug = true,
            "-w" => self.no_warnings = true,
            other if let Some(switch) = other.strip_prefix("-W") => {
                self.warning_switches.push(switch.to_owned())
            }
            other if MATH_PERMISSIONS.contains(&other) || DEFAULTS.contains(&other) => {}
            _ => return Err(OptionError::Unknown(word)),
        }
        Ok(())
    }
}

fn version(name: &str) -> Option<u16> {
    Some(match name.strip_prefix("CL").or(name.strip_prefix("cl"))? {
        "1.0" => 100,
        "1.1" => 110,
        "1.2" => 120,
        "2.0" => 200,
        "3.0" => 300,
        "3.1" => 310,
        _ => return None,
    })
}

/// Splits at spaces. Double quotes group, and a backslash escapes a double quote or a space.
/// Unlike in a shell, `#`, single quotes and other backslashes are ordinary: macros hold them.
fn split(text: &str) -> Result<Vec<String>, OptionError> {
    let mut words = Vec::new();
    let mut word = None::<String>;
    let mut quoted = false;
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        if c.is_ascii_whitespace() && !quoted {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match c {
            '"' => quoted = !quoted,
            '\\' => word.push(chars.next_if(|&next| next == '"' || next == ' ').unwrap_or(c)),
            _ => word.push(c),
        }
    }
    words.extend(word);
    if quoted { Err(OptionError::OpenQuote) } else { Ok(words) }
}

/// What the device supports.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DeviceFeatures {
    /// Such as 310.
    pub opencl_version: u32,
    /// Names such as `cl_khr_fp64`.
    pub extensions: Vec<String>,
    /// Names such as `__opencl_c_generic_address_space`.
    pub features: Vec<String>,
    pub images: bool,
    /// The most work-items in a group.
    pub largest_group: u64,
    /// The size of the sub-groups of a kernel that requires none.
    pub sub_group_size: u32,
    /// Those that a kernel may require, in ascending order.
    pub sub_group_sizes: Vec<u32>,
    /// Whether it runs inline assembly, which is NVIDIA's PTX.
    pub inline_ptx: bool,
    /// Whether the module is to hold the source's text for the checker to quote, and the marks that it heeds.
    pub keep_source: bool,
    /// Whether every program counts as built with `-g -cl-opt-disable`.
    pub is_debugged: bool,
}

impl DeviceFeatures {
    /// Whether the device has this extension or feature.
    pub fn has(&self, name: &str) -> bool {
        self.extensions.iter().chain(&self.features).any(|known| known == name)
    }
}

/// The rules that depend on the version of the language and on the device.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Dialect {
    pub version: u16,
    pub generic_space: bool,
    pub global_variables: bool,
    pub pipes: bool,
    /// Blocks and device-side enqueue.
    pub blocks: bool,
    pub half: bool,
    pub double: bool,
    pub is_library: bool,
}

impl Dialect {
    pub fn new(options: &Options, target: &DeviceFeatures, is_library: bool) -> Dialect {
        let version = options.version.unwrap_or(DEFAULT_VERSION);
        let has = |name| is_library || target.has(name);
        Dialect {
            version,
            generic_space: version >= 200 && has("__opencl_c_generic_address_space"),
            global_variables: version >= 200 && has("__opencl_c_program_scope_global_variables"),
            pipes: version >= 200 && has("__opencl_c_pipes"),
            blocks: version >= 200 && has("__opencl_c_device_enqueue"),
            half: has("cl_khr_fp16"),
            double: has("cl_khr_fp64"),
            is_library,
        }
    }
}
