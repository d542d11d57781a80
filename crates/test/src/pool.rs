//! Runs files in worker processes, so that a crash or a hang fails one file alone.
//!
//! A worker lives for many files. Its standard input is a socket, on which it takes a path and
//! answers with a report, each as a line of JSON. All that it prints goes to a temporary file.

use crate::{FileReport, Verdict};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::{Duration, Instant};

/// The most of a file's printed output that is kept.
const MOST_OUTPUT_BYTES: u64 = 1 << 20;

/// Makes this process a worker, which answers with what `run` gives until the pool lets it go.
pub fn serve(run: impl Fn(&Path) -> Option<FileReport>) -> io::Result<()> {
    // A kernel that hangs must not outlive a pool that is killed.
    // SAFETY: This request takes a signal's number and touches no memory.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    for line in BufReader::new(&socket).lines() {
        let path: OsString = serde_json::from_str(&line?)?;
        let answer = serde_json::to_string(&run(path.as_ref()))?;
        (&socket).write_all((answer + "\n").as_bytes())?;
    }
    Ok(())
}

/// How to run files in parallel.
pub struct Pool<'a> {
    /// Gives a command that calls [`serve`].
    pub command: &'a (dyn Fn() -> Command + Sync),
    /// How many workers run at once.
    pub jobs: usize,
    /// How long one file may take.
    pub timeout: Duration,
    /// The workers' seed, to name when one of them is lost.
    pub seed: u64,
}

impl Pool<'_> {
    /// Runs the files, and passes on their results in the order of the list.
    pub fn run(&self, files: &[PathBuf], mut done: impl FnMut(Option<FileReport>)) {
        let next = AtomicUsize::new(0);
        let (sender, results) = mpsc::channel();
        std::thread::scope(|scope| {
            for sender in vec![sender; self.jobs.min(files.len())] {
                scope.spawn(|| self.work(files, &next, sender));
            }
            let mut early = BTreeMap::new();
            let mut due = 0;
            for (index, report) in results {
                early.insert(index, report);
                while let Some(report) = early.remove(&due) {
                    done(report);
                    due += 1;
                }
            }
        });
    }

    fn work(
        &self,
        files: &[PathBuf],
        next: &AtomicUsize,
        results: mpsc::Sender<(usize, Option<FileReport>)>,
    ) {
        let mut idle = None;
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(path) = files.get(index) else { return };
            let report = match idle.take().map_or_else(|| Worker::start(self), Ok) {
                Ok(mut worker) => {
                    let report = worker.run(path, self);
                    // A kernel that went wrong may have damaged the process.
                    if report.as_ref().is_none_or(|report| report.verdict != Verdict::Fail) {
                        idle = Some(worker);
                    }
                    report
                }
                Err(error) => {
                    Some(FileReport::new(path, Verdict::Fail, format!("cannot start: {error}")))
                }
            };
            if results.send((index, report)).is_err() {
                return;
            }
        }
    }
}

struct Worker {
    process: Child,
    socket: BufReader<UnixStream>,
    output: File,
}

impl Worker {
    fn start(pool: &Pool) -> io::Result<Worker> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(pool.timeout))?;
        let output = tempfile::tempfile()?;
        let process = (pool.command)()
            .stdin(OwnedFd::from(theirs))
            .stdout(output.try_clone()?)
            .stderr(output.try_clone()?)
            .spawn()?;
        Ok(Worker { process, socket: BufReader::new(ours), output })
    }

    fn ask(&mut self, path: &Path) -> io::Result<Option<FileReport>> {
        let request = serde_json::to_string(path.as_os_str())? + "\n";
        self.socket.get_mut().write_all(request.as_bytes())?;
        let mut answer = String::new();
        self.socket.read_line(&mut answer)?;
        Ok(serde_json::from_str(&answer)?)
    }

    fn take_output(&mut self) -> io::Result<String> {
        let mut bytes = Vec::new();
        self.output.rewind()?;
        (&self.output).take(MOST_OUTPUT_BYTES).read_to_end(&mut bytes)?;
        self.output.set_len(0)?;
        self.output.rewind()?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn run(&mut self, path: &Path, pool: &Pool) -> Option<FileReport> {
        let Pool { timeout, seed, .. } = pool;
        let start = Instant::now();
        let mut report = self.ask(path).unwrap_or_else(|error| {
            let status = self.stop();
            let cause = match error.kind() {
                io::ErrorKind::WouldBlock => format!("timed out after {timeout:?}"),
                _ => format!("crashed ({status})"),
            };
            let message = format!("{cause}\nrepeat with --seed {seed}");
            let seconds = start.elapsed().as_secs_f64();
            Some(FileReport { seconds, ..FileReport::new(path, Verdict::Fail, message) })
        })?;
        report.output = self.take_output().unwrap_or_else(|error| format!("output lost: {error}"));
        Some(report)
    }

    /// Ends the process, and tells how it ended.
    fn stop(&mut self) -> String {
        let ended = self.process.kill().and_then(|()| self.process.wait());
        ended.map_or_else(|error| error.to_string(), |status| status.to_string())
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop();
    }
}
