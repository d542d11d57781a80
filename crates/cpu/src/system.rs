//! What the operating system says of the machine, and of our share of it.

use rustix::process::{Resource, getrlimit};
use std::io::{BufRead, BufReader};
use std::path::Path;

/// A value of `sysconf`, or 0 if it is unknown.
pub fn value(name: libc::c_int) -> u64 {
    // SAFETY: The call has no preconditions.
    unsafe { libc::sysconf(name) }.max(0) as u64
}

/// The first processor's name and clock.
pub fn processor() -> (String, u32) {
    let mut name = format!("{} processor", std::env::consts::ARCH);
    let most_khz = attribute("cpufreq/cpuinfo_max_freq").and_then(|text| text.parse::<u32>().ok());
    let mut clock_mhz = most_khz.unwrap_or(0) / 1000;
    let file = std::fs::File::open("/proc/cpuinfo").into_iter();
    // A small buffer, because the kernel takes its time over each further processor.
    let lines =
        file.flat_map(|file| BufReader::with_capacity(512, file).lines().map_while(Result::ok));
    for line in lines.take_while(|line| !line.is_empty()) {
        match line.split_once(':').map(|(key, value)| (key.trim(), value.trim())) {
            Some(("model name", value)) => name = value.to_owned(),
            Some(("cpu MHz", value)) => clock_mhz = value.parse().unwrap_or(0.0) as u32,
            _ => {}
        }
    }
    (name, clock_mhz)
}

/// What `cpu0` of the kernel's tree of devices has under this name.
fn attribute(name: &str) -> Option<String> {
    let text =
        std::fs::read_to_string(Path::new("/sys/devices/system/cpu/cpu0").join(name)).ok()?;
    Some(text.trim().to_owned())
}

/// What tells this machine from others like it. Images of one system share the first part.
pub fn identity() -> Vec<u8> {
    let parts = ["/etc/machine-id", "/proc/sys/kernel/hostname"].map(std::fs::read);
    parts.into_iter().flatten().flatten().collect()
}

/// The size of the third-level cache.
pub fn cache_bytes() -> Option<u64> {
    Some(attribute("cache/index3/size")?.strip_suffix('K')?.parse::<u64>().ok()? << 10)
}

/// The register that names an Arm core's maker and model.
#[cfg(target_arch = "aarch64")]
pub fn main_id_register() -> Option<u32> {
    u32::from_str_radix(attribute("regs/identification/midr_el1")?.strip_prefix("0x")?, 16).ok()
}

/// The memory that this process may use. Applications size their work by it, and a container or a
/// batch job that goes past its limit is killed.
pub fn memory_bytes() -> u64 {
    let resource_limits =
        [Resource::As, Resource::Data].map(|resource| getrlimit(resource).current);
    let membership = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limits = resource_limits
        .into_iter()
        .flatten()
        .chain(cgroup_limit(Path::new("/sys/fs/cgroup"), &membership));
    limits.fold(value(libc::_SC_PHYS_PAGES) * value(libc::_SC_PAGESIZE), u64::min)
}

/// The least memory limit of the groups in `membership` and those above them.
fn cgroup_limit(mount: &Path, membership: &str) -> Option<u64> {
    let own_limit = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let file = match controllers {
            "" => "memory.max",
            "memory" => "memory.limit_in_bytes",
            _ => return None,
        };
        let read =
            |group| std::fs::read_to_string(mount.join(controllers).join(group).join(file)).ok();
        Path::new(group).ancestors().filter_map(|group| read(group)?.trim().parse().ok()).min()
    };
    membership.lines().filter_map(own_limit).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_enclosing_group_sets_the_limit() {
        let mount = tempfile::tempdir().unwrap();
        for (file, limit) in [
            ("job/memory.max", "4096\n"),
            ("job/step/memory.max", "max\n"),
            ("memory/old/memory.limit_in_bytes", "1024\n"),
        ] {
            let path = mount.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, limit).unwrap();
        }
        assert_eq!(cgroup_limit(mount.path(), "0::/job/step\n"), Some(4096));
        assert_eq!(cgroup_limit(mount.path(), "4:memory:/old\n1:cpu:/job\n0::/\n"), Some(1024));
        assert_eq!(cgroup_limit(mount.path(), "0::/elsewhere\n"), None);
    }
}
