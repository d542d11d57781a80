//! The graph of events under thousands of schedules. A lost wake-up shows as a deadlock.

use crate::graph::{self, Edge, Node, Stage, Vertex};
use shuttle::thread;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

const SCHEDULES: usize = 5000;
const WAIT_LIST: Edge = Edge { needs: Stage::Finished, inherits_failure: true };
const QUEUE_ORDER: Edge = Edge { needs: Stage::Finished, inherits_failure: false };
const STREAM_ORDER: Edge = Edge { needs: Stage::Submitted, inherits_failure: false };

struct Command {
    node: Node<Command>,
    runs: AtomicUsize,
    leaders: Vec<Arc<Command>>,
}

impl Vertex for Command {
    fn node(&self) -> &Node<Command> {
        &self.node
    }
}

fn command(leaders: &[(&Arc<Command>, Edge)]) -> Arc<Command> {
    let list = leaders.iter().map(|(leader, _)| Arc::clone(leader)).collect();
    let command =
        Arc::new(Command { node: Node::new(Stage::Waiting), runs: 0.into(), leaders: list });
    for (leader, edge) in leaders {
        leader.node.reserve_follower().unwrap();
        graph::follow(&command, leader, *edge);
    }
    command
}

fn enqueue(leaders: &[(&Arc<Command>, Edge)]) -> Arc<Command> {
    let command = command(leaders);
    if graph::arm(&*command) {
        run(&command, Stage::Finished, false);
    }
    command
}

fn run(command: &Command, stage: Stage, failure: bool) {
    assert!(command.leaders.iter().all(|leader| leader.runs.load(SeqCst) == 1), "it ran early");
    assert_eq!(command.runs.fetch_add(1, SeqCst), 0, "it ran twice");
    for ready in graph::advance(command, stage, failure) {
        run(&ready, Stage::Finished, false);
    }
}

fn run_elsewhere(command: &Arc<Command>, stage: Stage, failure: bool) {
    let command = command.clone();
    thread::spawn(move || run(&command, stage, failure));
}

#[test]
fn a_diamond_runs_once_and_in_order_and_passes_failure_along_wait_lists_only() {
    let scenario = || {
        let good = command(&[]);
        let bad = command(&[]);
        run_elsewhere(&good, Stage::Finished, false);
        run_elsewhere(&bad, Stage::Finished, true);
        let spared = enqueue(&[(&good, WAIT_LIST), (&bad, QUEUE_ORDER)]);
        let doomed = enqueue(&[(&bad, WAIT_LIST), (&good, QUEUE_ORDER)]);
        let last = enqueue(&[(&spared, WAIT_LIST), (&doomed, WAIT_LIST)]);
        let watched = last.clone();
        thread::spawn(move || watched.node.wait());
        last.node.wait();
        assert_eq!(
            [&spared, &doomed, &last].map(|command| command.node.failed()),
            [false, true, true]
        );
    };
    shuttle::check_random(scenario, SCHEDULES);
}

#[test]
fn a_stream_takes_the_next_command_before_the_first_finishes() {
    let scenario = || {
        let first = command(&[]);
        run_elsewhere(&first, Stage::Submitted, false);
        enqueue(&[(&first, STREAM_ORDER)]).node.wait();
        assert_eq!(first.node.stage(), Stage::Submitted);
    };
    shuttle::check_dfs(scenario, None);
}

#[test]
fn finishing_may_overtake_submission() {
    let scenario = || {
        let first = command(&[]);
        let second = enqueue(&[(&first, STREAM_ORDER)]);
        first.runs.store(1, SeqCst);
        for stage in [Stage::Submitted, Stage::Finished] {
            let first = first.clone();
            thread::spawn(move || {
                for ready in graph::advance(&*first, stage, false) {
                    run(&ready, Stage::Finished, false);
                }
            });
        }
        second.node.wait();
        first.node.wait();
    };
    shuttle::check_random(scenario, SCHEDULES);
}
