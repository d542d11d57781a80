//! What must hold under every schedule.

use crate::device::DEVICE;
use crate::job::Task;
use crate::queue::{QueueMode, Request};
use crate::sync::{Condvar, Mutex};
use crate::{Code, Command, Context, Event, Queue, Status, ensure, os};
use shuttle::rand::{Rng, thread_rng};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

const SCHEDULES: usize = 2000;

/// A random walk finds short races, and priorities find those where one thread stalls for long.
fn explore(scenario: fn(&Arc<Context>)) {
    let process = move || os::process(|| scenario(&Arc::default()));
    shuttle::check_random(process, SCHEDULES);
    shuttle::check_pct(process, SCHEDULES, 3);
}

/// What has happened, in order.
#[derive(Clone, Default)]
struct History(Arc<(Mutex<Vec<char>>, Condvar)>);

impl History {
    fn add(&self, mark: char) {
        self.0.0.lock().push(mark);
        self.0.1.notify_all();
    }

    /// Blocks without helping the pool.
    fn wait_for(&self, mark: char) {
        let mut marks = self.0.0.lock();
        while !marks.contains(&mark) {
            marks = self.0.1.wait(marks);
        }
    }

    fn text(&self) -> String {
        self.0.0.lock().iter().collect()
    }

    /// A task that adds `name` for each unit, and its capital at the end.
    fn task(&self, name: char, units: u64) -> Recorder {
        // Whether its time is known decides how many workers are woken.
        let estimate = thread_rng().gen_bool(0.5).then_some(UNIT_TIME * units as u32);
        let runs = Mutex::new(vec![0; units as usize]);
        Recorder { history: self.clone(), name, units, runs, estimate, awaits: None, fails: false }
    }
}

/// Short enough for a chunk to hold several units.
const UNIT_TIME: Duration = Duration::from_micros(10);

struct Recorder {
    history: History,
    name: char,
    units: u64,
    runs: Mutex<Vec<u32>>,
    estimate: Option<Duration>,
    awaits: Option<char>,
    fails: bool,
}

impl Task for Recorder {
    fn units(&self) -> Range<u64> {
        0..self.units
    }

    fn estimate(&self) -> Option<Duration> {
        self.estimate
    }

    fn work(&self, chunks: &mut crate::job::Chunks) {
        chunks.each(|units| {
            ensure!(!self.fails, OutOfResources, "it was to fail");
            self.awaits.inspect(|&mark| self.history.wait_for(mark));
            for unit in units.clone() {
                self.runs.lock()[unit as usize] += 1;
                self.history.add(self.name);
            }
            Ok(UNIT_TIME * units.count() as u32)
        });
    }

    fn finish(self: Box<Self>, _: Duration) {
        let each_ran_once = self.runs.lock().iter().all(|&runs| runs == 1);
        self.history.add(if each_ran_once { self.name.to_ascii_uppercase() } else { '?' });
    }
}

fn queue(context: &Arc<Context>, out_of_order: bool) -> Arc<Queue> {
    let mode = QueueMode { out_of_order, ..QueueMode::default() };
    Queue::new(context, &Arc::new(DEVICE), mode, Vec::new()).unwrap()
}

fn enqueue(queue: &Arc<Queue>, task: Recorder, after: &[Arc<Event>]) -> Arc<Event> {
    let request = Request { after, wants_event: true, ..Request::default() };
    queue.enqueue(Command::Task(Box::new(task)), request).unwrap().unwrap()
}

#[test]
fn a_queue_runs_each_unit_once_and_in_order_while_the_host_helps() {
    explore(|context| {
        let queue = queue(context, false);
        let history = History::default();
        for (name, units) in [('a', 7), ('b', 1), ('c', 2)] {
            enqueue(&queue, history.task(name, units), &[]);
        }
        queue.finish().unwrap();
        assert_eq!(history.text(), "aaaaaaaAbBccC");
    });
}

#[test]
fn workers_wake_for_each_command_and_a_callback_comes_once_after_it() {
    explore(|context| {
        let queue = queue(context, false);
        let history = History::default();
        for (name, mark) in [('a', '1'), ('b', '2'), ('c', '3')] {
            let event = enqueue(&queue, history.task(name, 2), &[]);
            let noted = history.clone();
            event.notify(Status::COMPLETE, Box::new(move |_, _| noted.add(mark))).unwrap();
            history.wait_for(mark);
        }
        assert_eq!(history.text(), "aaA1bbB2ccC3");
    });
}

#[test]
fn a_command_that_waits_for_another_queue_does_not_keep_that_from_running() {
    explore(|context| {
        let history = History::default();
        let [first, second] = [false; 2].map(|_| queue(context, false));
        enqueue(&first, Recorder { awaits: Some('B'), ..history.task('a', 1) }, &[]);
        enqueue(&second, history.task('b', 1), &[]);
        if thread_rng().gen_bool(0.5) {
            first.finish().unwrap();
        }
        history.wait_for('A');
        assert_eq!(history.text(), "bBaA");
    });
}

#[test]
fn a_failure_passes_along_wait_lists_only_and_is_returned_once() {
    explore(|context| {
        let history = History::default();
        let [first, second] = [false; 2].map(|_| queue(context, false));
        let gate = Event::user(context, 0);
        let opened = gate.clone();
        os::spawn("opener", move || opened.settle(Status::COMPLETE).unwrap()).unwrap();
        let failing = enqueue(&first, Recorder { fails: true, ..history.task('a', 2) }, &[gate]);
        let doomed = enqueue(&second, history.task('b', 1), std::slice::from_ref(&failing));
        let spared = enqueue(&second, history.task('c', 2), &[]);
        assert_eq!(spared.wait(), Status::COMPLETE);
        assert_eq!(doomed.status().0, Code::FailedEventInWaitList as i32);
        assert_eq!(failing.status().0, Code::OutOfResources as i32);
        assert_eq!(first.finish().unwrap_err().code, Code::OutOfResources);
        first.finish().unwrap();
        assert_eq!(history.text(), "ccC");
    });
}

#[test]
fn a_barrier_divides_an_out_of_order_queue_that_two_threads_wait_for() {
    explore(|context| {
        let queue = queue(context, true);
        let history = History::default();
        enqueue(&queue, history.task('a', 2), &[]);
        enqueue(&queue, history.task('b', 1), &[]);
        queue.enqueue(Command::Barrier, Request::default()).unwrap();
        enqueue(&queue, history.task('c', 2), &[]);
        let finish = move || {
            queue.finish().unwrap();
            let text = history.text();
            assert!(text.len() == 8 && text.ends_with("ccC") && !text.contains('?'), "{text}");
        };
        let other = shuttle::thread::spawn(finish.clone());
        finish();
        other.join().unwrap();
    });
}
