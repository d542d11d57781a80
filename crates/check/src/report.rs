//! Writes reports, and folds their repeats.

use crate::request::Fault;
use crate::sites::Site;
use crate::{CheckedLaunch, Instrumented, demangled};
use cruller_ir::Loc;
use rustc_hash::FxHashSet;
use std::hash::Hash;
use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, Mutex, PoisonError};

static REPORTS: AtomicU64 = AtomicU64::new(0);

/// How many reports this process has made.
pub fn reports() -> u64 {
    REPORTS.load(Ordering::Relaxed)
}

/// The host may have closed its streams, and there is then nobody to tell.
fn print(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
    if let Some(path) = cruller_env::CHECK_LOG.raw() {
        let log = std::fs::File::options().create(true).append(true).open(path);
        let _ = log.and_then(|mut log| log.write_all(text.as_bytes()));
    }
}

fn publish(text: &str) {
    REPORTS.fetch_add(1, Ordering::Relaxed);
    print(&format!("cruller check: {text}\n"));
}

fn is_first<T: Eq + Hash>(seen: &Mutex<FxHashSet<T>>, key: T) -> bool {
    seen.lock().unwrap_or_else(PoisonError::into_inner).insert(key)
}

/// Reports a misuse of the API, once.
pub fn misuse(description: &str) {
    static SEEN: LazyLock<Mutex<FxHashSet<String>>> = LazyLock::new(Mutex::default);
    if is_first(&SEEN, description.to_owned()) {
        publish(&format!("API misuse: {description}\n"));
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    OutOfBounds,
    /// An access through a pointer into no object.
    Wild,
    /// An access to a private variable whose block or function has ended.
    Dangling,
    Misaligned,
    /// An access that the object's flags rule out.
    Forbidden,
    Race,
    Divergence,
    Fault(Fault),
}

/// What has been reported of a kernel, in any launch.
pub type Folding = Mutex<FxHashSet<(Kind, [Loc; 2])>>;

/// What happened at a site, and the group and the work-item that it happened to.
pub type Place = (&'static str, Site, Option<(u64, u32)>);

pub struct Reporter<'a> {
    kernel: &'a Instrumented,
    launch: &'a CheckedLaunch,
    /// Spares repeats the search for their place in the source.
    seen: FxHashSet<(Kind, Site, Site)>,
    has_reported: bool,
    repeats: u64,
}

impl<'a> Reporter<'a> {
    pub fn new(kernel: &'a Instrumented, launch: &'a CheckedLaunch) -> Reporter<'a> {
        Reporter { kernel, launch, seen: FxHashSet::default(), has_reported: false, repeats: 0 }
    }

    /// Whether this is the first of its kind at these places in the source. `other` may be 0.
    pub fn is_new(&mut self, kind: Kind, site: Site, other: Site) -> bool {
        let is_new = self.seen.insert((kind, site, other)) && {
            let loc = |site| if site == 0 { Loc::default() } else { self.kernel.trace(site).loc() };
            let mut places = [loc(site), loc(other)];
            places.sort();
            is_first(&self.kernel.folding, (kind, places))
        };
        if !is_new {
            self.repeats += 1;
        }
        is_new
    }

    /// The name of the variable that a taint comes from, if it is one in registers.
    pub fn variable(&self, taint: Site) -> Option<&'a str> {
        self.kernel.trace(taint).variable.filter(|name| taint != 0 && !name.is_empty())
    }

    pub fn report(&mut self, title: &str, places: &[Place]) {
        self.has_reported = true;
        let places: String = places.iter().map(|place| self.place(place)).collect();
        publish(&format!("{title}\n{places}"));
    }

    fn position(&self, loc: Loc) -> String {
        let file = self.kernel.module.files.get(usize::from(loc.file));
        format!("{}:{}:{}", file.map_or("", |file| &file.name), loc.line, loc.column)
    }

    /// The line of source, with a mark under the column.
    fn quote(&self, loc: Loc) -> Option<String> {
        let file = self.kernel.module.files.get(usize::from(loc.file))?;
        // SPIR-V only names its sources.
        let text = file.text.clone().or_else(|| std::fs::read_to_string(&file.name).ok())?;
        let line = text.lines().nth(loc.line as usize - 1)?;
        let before = line.char_indices().take_while(|&(at, _)| at + 1 < loc.column.into());
        let margin: String = before.map(|(_, c)| if c == '\t' { c } else { ' ' }).collect();
        Some(format!("{:6} | {line}\n       | {margin}^\n", loc.line))
    }

    fn work_item(&self, group: u64, item: u64) -> String {
        let id = self.launch.group_id(group);
        let [across, down, _] = self.launch.group_size(group);
        let local = [item % across, item / across % down, item / across / down];
        let CheckedLaunch { offset, local: size, .. } = self.launch;
        let global = [0, 1, 2].map(|axis| offset[axis] + id[axis] * size[axis] + local[axis]);
        let show = |[x, y, z]: [u64; 3]| format!("({x}, {y}, {z})");
        format!(" work-item {}, local id {} in group {}", show(global), show(local), show(id))
    }

    fn place(&self, &(label, site, who): &Place) -> String {
        let who = who.map(|(group, item)| self.work_item(group, item.into())).unwrap_or_default();
        let frames = self.kernel.trace(site).frames;
        let Some(((loc, function), callers)) = frames.split_first() else {
            return format!("  in `{}`, {label}{who}\n", demangled(&self.kernel.kernel().name));
        };
        let function = demangled(function);
        let mut text = format!("  {}: in `{function}`, {label}{who}\n", self.position(*loc));
        text.extend(self.quote(*loc));
        for (loc, function) in callers {
            text +=
                &format!("    called from `{}` at {}\n", demangled(function), self.position(*loc));
        }
        text
    }
}

impl Drop for Reporter<'_> {
    fn drop(&mut self) {
        if self.has_reported && self.repeats > 0 {
            let count = self.repeats;
            let name = demangled(&self.kernel.kernel().name);
            print(&format!(
                "cruller check: repeats not shown in this launch of `{name}`: {count}\n\n"
            ));
        }
    }
}
