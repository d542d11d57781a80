//! Runs a script, and after each call compares all that the host can see with the model.

use super::call::*;
use super::model::{Kind, Model};
use super::script::Script;
use super::session::{Notice, Session, UNWRITTEN};
use opencl_sys::{CL_COMPLETE, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, CL_RUNNING, cl_int};
use std::collections::{BTreeMap, BTreeSet};
use std::mem::ManuallyDrop;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

/// How long a callback that is due may take to come.
const PATIENCE: Duration = Duration::from_secs(20);

/// The error says what went against the model.
type Verdict = Result<(), String>;

fn expect(holds: bool, complaint: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(complaint()) }
}

struct Checker {
    model: Model,
    /// After a failure it is leaked, since commands and callbacks may still use it.
    session: ManuallyDrop<Session>,
    notices: Receiver<Notice>,
    calls: BTreeMap<Id, Call>,
    /// The calls whose memory is not the host's again yet.
    lending: Vec<Id>,
    notified: BTreeSet<Id>,
}

impl Script {
    /// A faulty runtime can make this crash or hang, which a [`Worker`](crate::Worker) survives.
    pub fn check(&self) -> Verdict {
        let (sender, notices) = channel();
        let session = Session::new(sender).map_err(|code| format!("setting up gives {code}"))?;
        let mut checker = Checker {
            model: Model::new(),
            session: ManuallyDrop::new(session),
            notices,
            calls: BTreeMap::new(),
            lending: Vec::new(),
            notified: BTreeSet::new(),
        };
        for (id, call) in self.completed() {
            checker.step(id, call).map_err(|complaint| format!("at call {id}, {complaint}"))?;
        }
        checker.end().map_err(|complaint| format!("at the end, {complaint}"))
    }
}

impl Checker {
    fn step(&mut self, id: Id, call: Call) -> Verdict {
        self.model.apply(id, &call).expect("a completed script is valid");
        let expected = match &call {
            Call::Wait(events) | Call::Enqueue(Enqueue { after: events, blocks: true, .. })
                if self.model.order.any_fails(events) =>
            {
                Err(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
            }
            _ => Ok(()),
        };
        let actual = self.session.make(id, &call);
        expect(actual == expected, || format!("it gives {actual:?}, and not {expected:?}"))?;
        match call {
            Call::UseMapping(_) => self.check_seen(id)?,
            Call::Enqueue(Enqueue { command: Command::Read(_) | Command::Write(_), .. }) => {
                self.lending.push(id)
            }
            _ => {}
        }
        self.calls.insert(id, call);

        let over: Vec<Id> =
            self.lending.extract_if(.., |id| self.model.order.is_finished(*id)).collect();
        over.into_iter().try_for_each(|id| self.take_back(id))?;
        for event in self.model.objects_of(Kind::Event) {
            let status =
                self.session.status(event).map_err(|code| format!("event {event} gives {code}"))?;
            self.check_status(event, status)?;
            let is_late = status > CL_COMPLETE && self.model.order.is_finished(event);
            expect(!is_late, || format!("event {event} should be over, but has status {status}"))?;
        }
        while let Ok(notice) = self.notices.try_recv() {
            self.check_notice(notice)?;
        }
        Ok(())
    }

    /// Everything has been released, so every destructor and every other callback must come.
    fn end(mut self) -> Verdict {
        loop {
            let awaited = self.session.callbacks().filter(|id| !self.notified.contains(id));
            let Some(last) = awaited.last() else { break };
            let notice = self.notices.recv_timeout(PATIENCE);
            self.check_notice(notice.map_err(|_| format!("the callback of {last} never comes"))?)?;
        }
        std::mem::take(&mut self.lending).into_iter().try_for_each(|id| self.take_back(id))?;
        drop(ManuallyDrop::into_inner(self.session));
        Ok(())
    }

    /// Uses the memory of a read or a write that is over.
    fn take_back(&mut self, id: Id) -> Verdict {
        if let Call::Enqueue(Enqueue { command: Command::Write(_), .. }) = self.calls[&id] {
            self.session.reuse_source(id);
        } else if self.model.order.any_fails(&[id]) {
            let is_untouched = self.session.seen(id).iter().all(|&byte| byte == UNWRITTEN);
            expect(is_untouched, || {
                format!("read {id} has run, although an event in its wait list failed")
            })?;
        }
        self.check_seen(id)
    }

    fn check_seen(&self, id: Id) -> Verdict {
        let Some(expected) = self.model.seen.get(&id) else { return Ok(()) };
        let mut pairs = expected.iter().zip(self.session.seen(id)).enumerate();
        pairs.try_for_each(|(index, (expected, actual))| {
            expect(expected == actual, || {
                format!("byte {index} of call {id} should be {expected}, but is {actual}")
            })
        })
    }

    /// Whether an event may have come so far by now.
    fn check_status(&self, event: Id, status: cl_int) -> Verdict {
        let order = &self.model.order;
        let is_early = status <= CL_RUNNING && order.is_held(event);
        expect(!is_early, || {
            format!("event {event} has status {status} while a user event holds it back")
        })?;
        let is_wrong_end =
            status <= CL_COMPLETE && (status < CL_COMPLETE) != order.any_fails(&[event]);
        expect(!is_wrong_end, || format!("event {event} should not end with status {status}"))
    }

    fn check_notice(&mut self, Notice { id, statuses }: Notice) -> Verdict {
        expect(self.notified.insert(id), || format!("the callback of {id} comes twice"))?;
        let (Some(&Call::OnEvent { event, trigger, .. }), Some([told, found])) =
            (self.calls.get(&id), statuses)
        else {
            return expect(!self.model.is_needed(id), || {
                format!("object {id} is destroyed while it is needed")
            });
        };
        let is_right = found <= told && (told == trigger as cl_int || told < CL_COMPLETE);
        expect(is_right, || format!("callback {id} is told of status {told}, and finds {found}"))?;
        self.check_status(event, told)
    }
}
