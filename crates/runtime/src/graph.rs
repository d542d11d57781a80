//! The dependency graph of commands: who waits for whom, and who may go next.
//!
//! Promises: of all calls to [`arm`] and [`advance`], exactly one reports a vertex as ready, and
//! only after everything that it follows has come far enough. No two locks are held at once.
//!
//! This file uses nothing but `crate::sync`, so that a model checker can supply the locks.

use crate::sync::{Condvar, Mutex};
use std::collections::TryReserveError;
use std::sync::Arc;

/// How far a vertex has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Waiting,
    /// It is in a stream that runs its work in order.
    Submitted,
    Finished,
}

/// What a vertex needs of one that it follows.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub needs: Stage,
    pub inherits_failure: bool,
}

/// Something with a place in the graph.
pub trait Vertex: Sized {
    fn node(&self) -> &Node<Self>;
}

/// A place in the graph.
pub struct Node<V> {
    state: Mutex<State<V>>,
    finished: Condvar,
}

struct State<V> {
    stage: Stage,
    failed: bool,
    /// Unmet edges, and one more until the vertex is armed.
    blockers: usize,
    followers: Vec<(Arc<V>, Edge)>,
    has_sleepers: bool,
}

impl<V> Node<V> {
    pub fn new(stage: Stage) -> Self {
        let state =
            State { stage, failed: false, blockers: 1, followers: Vec::new(), has_sleepers: false };
        Node { state: Mutex::new(state), finished: Condvar::default() }
    }

    pub fn stage(&self) -> Stage {
        self.state.lock().stage
    }

    /// Whether the vertex failed, or inherited a failure.
    pub fn failed(&self) -> bool {
        self.state.lock().failed
    }

    /// Makes room for [`follow`] to add a follower.
    pub fn reserve_follower(&self) -> Result<(), TryReserveError> {
        let mut state = self.state.lock();
        if state.stage == Stage::Finished { Ok(()) } else { state.followers.try_reserve(1) }
    }

    /// Blocks until the vertex has finished.
    pub fn wait(&self) {
        let mut state = self.state.lock();
        while state.stage != Stage::Finished {
            state.has_sleepers = true;
            state = self.finished.wait(state);
        }
    }

    /// Removes a blocker, and says whether it was the last.
    fn unblock(&self, failure: bool) -> bool {
        let mut state = self.state.lock();
        state.failed |= failure;
        state.blockers -= 1;
        state.blockers == 0
    }
}

/// Holds back `follower`, which is not armed yet, until `leader` has come far enough.
pub fn follow<V: Vertex>(follower: &Arc<V>, leader: &V, edge: Edge) {
    follower.node().state.lock().blockers += 1;
    let mut state = leader.node().state.lock();
    if state.stage < edge.needs {
        state.followers.push((follower.clone(), edge));
    } else {
        let failure = state.failed && edge.inherits_failure;
        drop(state);
        follower.node().unblock(failure);
    }
}

/// Declares that `vertex` has all its edges, and says whether it is ready.
pub fn arm<V: Vertex>(vertex: &V) -> bool {
    vertex.node().unblock(false)
}

/// Moves `vertex` on to `stage` unless it is further, and returns the vertices that became ready.
pub fn advance<V: Vertex>(vertex: &V, stage: Stage, failure: bool) -> Vec<Arc<V>> {
    let node = vertex.node();
    let mut state = node.state.lock();
    state.stage = state.stage.max(stage);
    state.failed |= failure;
    let stage = state.stage;
    let failed = state.failed;
    let has_sleepers = state.has_sleepers;
    // In the usual case the list itself becomes the result, so finishing needs no memory.
    let met = match stage {
        Stage::Finished => std::mem::take(&mut state.followers),
        _ => state.followers.extract_if(.., |(_, edge)| edge.needs <= stage).collect(),
    };
    drop(state);
    if has_sleepers && stage == Stage::Finished {
        node.finished.notify_all();
    }
    met.into_iter()
        .filter(|(follower, edge)| follower.node().unblock(failed && edge.inherits_failure))
        .map(|(follower, _)| follower)
        .collect()
}
