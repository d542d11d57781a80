//! Runs cases in another process, so that a crash or a hang is one more failure.

use crate::api::Script;
use crate::evaluate::Results;
use crate::generate::Promises;
use crate::model::Case;
use crate::run::{Mismatch, Runner, Target};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io::{self, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

/// A hang that uses no processor is ended after this many times the patience, by the wall clock.
const IDLE_FACTOR: u32 = 20;

#[derive(Serialize, Deserialize)]
struct Request {
    /// The processor time after which the task counts as hung.
    patience: Duration,
    task: Task,
}

#[derive(Serialize, Deserialize)]
enum Task {
    Describe(Target),
    Kernel(Target, Box<Case>, Vec<Results>),
    Calls(Script),
}

#[derive(Serialize, Deserialize)]
enum Reply {
    /// Why the target cannot be had.
    Unavailable(String),
    Described(Promises),
    Checked(Option<Mismatch>),
}

/// A process that [`serve`]s, and is started again whenever it has died.
pub struct Worker {
    program: PathBuf,
    child: Option<Child>,
}

impl Worker {
    /// `program` must call [`serve`] when it is given `--serve`.
    pub fn new(program: &Path) -> Worker {
        Worker { program: program.to_owned(), child: None }
    }

    /// The error says why there is no GPU.
    pub fn promises(&mut self, target: Target) -> io::Result<Promises> {
        match self.ask(Request { patience: Duration::ZERO, task: Task::Describe(target) })? {
            Reply::Described(promises) => Ok(promises),
            _ => Err(io::Error::other(format!("the worker ended while it set up {target}"))),
        }
    }

    pub fn check(
        &mut self,
        target: Target,
        patience: Duration,
        case: &Case,
        expected: &[Results],
    ) -> io::Result<Option<Mismatch>> {
        let task = Task::Kernel(target, Box::new(case.clone()), expected.to_vec());
        self.outcome(Request { patience, task })
    }

    pub fn check_calls(
        &mut self,
        patience: Duration,
        script: &Script,
    ) -> io::Result<Option<Mismatch>> {
        self.outcome(Request { patience, task: Task::Calls(script.clone()) })
    }

    fn outcome(&mut self, request: Request) -> io::Result<Option<Mismatch>> {
        let Reply::Checked(mismatch) = self.ask(request)? else {
            unreachable!("a check was asked for")
        };
        if mismatch.is_some() {
            // Faulty code may have written anywhere, and after a fault a GPU refuses everything.
            self.stop()?;
        }
        Ok(mismatch)
    }

    fn ask(&mut self, request: Request) -> io::Result<Reply> {
        let child = match &mut self.child {
            Some(child) => child,
            none => {
                let mut command = Command::new(&self.program);
                command.arg("--serve").env("CRULLER_CACHE", "off");
                none.insert(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?)
            }
        };
        let Child { stdin: Some(input), stdout: Some(output), .. } = child else {
            unreachable!("both are piped")
        };
        match send(input, &request).and_then(|()| receive(output)) {
            Ok(Reply::Unavailable(cause)) => Err(io::Error::other(cause)),
            Ok(reply) => Ok(reply),
            Err(_) => {
                let status = child.wait()?;
                self.child = None;
                Ok(Reply::Checked(Some(match status.signal() {
                    Some(libc::SIGPROF | libc::SIGALRM) => Mismatch::Hung,
                    _ => Mismatch::Crashed(status.to_string()),
                })))
            }
        }
    }

    fn stop(&mut self) -> io::Result<()> {
        self.child.take().map_or(Ok(()), |mut child| child.kill().and(child.wait().map(drop)))
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // It also ends by itself, once its input is closed.
        self.stop().ok();
    }
}

/// Answers a [`Worker`] on the standard streams, until the input ends.
pub fn serve() -> io::Result<()> {
    let mut runners = HashMap::new();
    while let Ok(Request { patience, task }) = receive(&mut io::stdin()) {
        end_after(patience);
        let reply = match task {
            Task::Describe(target) => {
                runner(&mut runners, target).map(|own| Reply::Described(own.promises()))
            }
            Task::Kernel(target, case, expected) => {
                runner(&mut runners, target).map(|own| Reply::Checked(own.check(&case, &expected)))
            }
            Task::Calls(script) => {
                Ok(Reply::Checked(script.check().err().map(Mismatch::Unexpected)))
            }
        };
        end_after(Duration::ZERO);
        send(&mut io::stdout(), &reply.unwrap_or_else(Reply::Unavailable))?;
    }
    Ok(())
}

fn runner(runners: &mut HashMap<Target, Runner>, target: Target) -> Result<&Runner, String> {
    Ok(match runners.entry(target) {
        Entry::Occupied(known) => known.into_mut(),
        Entry::Vacant(vacant) => vacant.insert(Runner::new(target)?),
    })
}

/// Has a signal end the process once it has used so much more processor time. Zero means never.
fn end_after(patience: Duration) {
    for (timer, time) in
        [(libc::ITIMER_PROF, patience), (libc::ITIMER_REAL, patience * IDLE_FACTOR)]
    {
        let it_value =
            libc::timeval { tv_sec: time.as_secs() as _, tv_usec: time.subsec_micros().into() };
        let once =
            libc::itimerval { it_value, it_interval: libc::timeval { tv_sec: 0, tv_usec: 0 } };
        // SAFETY: The new setting is valid for reading, and the old one is not asked for.
        unsafe { libc::setitimer(timer, &once, std::ptr::null_mut()) };
    }
}

fn send(stream: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let bytes = postcard::to_stdvec(message).map_err(io::Error::other)?;
    stream.write_all(&[&bytes.len().to_ne_bytes()[..], &bytes].concat())?;
    stream.flush()
}

fn receive<T: DeserializeOwned>(stream: &mut impl Read) -> io::Result<T> {
    let mut length = 0usize.to_ne_bytes();
    stream.read_exact(&mut length)?;
    let mut bytes = vec![0; usize::from_ne_bytes(length)];
    stream.read_exact(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}
