//! The events of commands that kernels enqueue: who is whose child, and who waits for whom.
//!
//! A command is complete once it has ended and its children are complete. If the root enqueues `a`, and `b` after `a`,
//! and `a` enqueues `c`, the waves are `a`, then `c`, then `b`.

use crate::{Result, ensure};
use std::collections::{HashMap, TryReserveError, VecDeque};

/// It is never 0, and never used twice.
pub type EventId = u64;

/// The host's launch.
pub const ROOT: EventId = 1;

/// The nanoseconds from a command's start to its end, and to its completion.
pub type Timing = [u64; 2];

struct Node<L> {
    /// A user event has none, and nor has the root.
    parent: Option<EventId>,
    /// Those that kernels hold.
    references: u32,
    /// It is there until the command starts.
    load: Option<L>,
    /// The events that it still waits for.
    blockers: usize,
    /// Its incomplete children, and one more until it has ended itself.
    open: usize,
    is_unset_user_event: bool,
    has_failed: bool,
    followers: Vec<EventId>,
    watchers: Vec<u64>,
    started: u64,
    timing: Timing,
}

impl<L> Node<L> {
    fn new(parent: Option<EventId>, load: Option<L>) -> Self {
        Node {
            parent,
            references: 0,
            load,
            blockers: 0,
            open: 1,
            is_unset_user_event: false,
            has_failed: false,
            followers: Vec::new(),
            watchers: Vec::new(),
            started: 0,
            timing: [0; 2],
        }
    }
}

/// Each command carries an `L` until it starts.
pub struct Tree<L> {
    nodes: HashMap<EventId, Node<L>>,
    latest: EventId,
    held: u32,
    ready: VecDeque<EventId>,
    /// The commands of the present wave, and the user events that were set during it.
    running: Vec<EventId>,
}

impl<L> Tree<L> {
    pub fn new() -> Self {
        let nodes = HashMap::from([(ROOT, Node::new(None, None))]);
        Tree { nodes, latest: ROOT, held: 0, ready: VecDeque::new(), running: vec![ROOT] }
    }

    pub fn held_events(&self) -> u32 {
        self.held
    }

    fn node(&mut self, event: EventId) -> &mut Node<L> {
        self.nodes.get_mut(&event).expect("an event stays while it is incomplete or held")
    }

    fn insert(&mut self, node: Node<L>) -> EventId {
        self.latest += 1;
        self.held += node.references;
        self.nodes.insert(self.latest, node);
        self.latest
    }

    pub fn add_user_event(&mut self) -> EventId {
        self.insert(Node { references: 1, is_unset_user_event: true, ..Node::new(None, None) })
    }

    /// Kernels hold each event in `after`.
    pub fn add(
        &mut self,
        parent: EventId,
        after: &[EventId],
        is_held: bool,
        load: L,
    ) -> Result<EventId, TryReserveError> {
        self.nodes.try_reserve(1)?;
        self.ready.try_reserve(1)?;
        let event =
            self.insert(Node { references: is_held.into(), ..Node::new(Some(parent), Some(load)) });
        self.node(parent).open += 1;
        for &leader in after {
            let leader = self.node(leader);
            let (blocks, has_failed) = (leader.open > 0, leader.has_failed);
            leader.followers.extend(blocks.then_some(event));
            let node = self.node(event);
            node.blockers += usize::from(blocks);
            node.has_failed |= has_failed;
        }
        if self.node(event).blockers == 0 {
            self.ready.push_back(event);
        }
        Ok(event)
    }

    /// Adds to an event's references, and says whether it had any. Otherwise nothing changes.
    pub fn count(&mut self, event: EventId, references: i32) -> bool {
        let Some(node) = self.nodes.get_mut(&event).filter(|node| node.references > 0) else {
            return false;
        };
        node.references = node.references.saturating_add_signed(references);
        if node.references == 0 {
            self.held -= 1;
            if node.open == 0 {
                self.nodes.remove(&event);
            }
        }
        true
    }

    pub fn settle(&mut self, event: EventId, has_failed: bool) {
        if let Some(node) = self.nodes.get_mut(&event).filter(|node| node.is_unset_user_event) {
            node.is_unset_user_event = false;
            node.has_failed = has_failed;
            self.running.push(event);
        }
    }

    pub fn timing(&self, event: EventId) -> Timing {
        self.nodes.get(&event).filter(|node| node.open == 0).map_or([0; 2], |node| node.timing)
    }

    pub fn watch(&mut self, event: EventId, address: u64) {
        if let Some(node) = self.nodes.get_mut(&event).filter(|node| node.open > 0) {
            node.watchers.push(address);
        }
    }

    /// Ends the present wave at the time `now`, and starts the next. Gives each of its commands, with the load, and
    /// whether it has failed already because an event before it did.
    pub fn advance(
        &mut self,
        most: usize,
        now: u64,
        tell: &mut impl FnMut(u64, Timing),
    ) -> Vec<(EventId, L, bool)> {
        for event in std::mem::take(&mut self.running) {
            let node = self.node(event);
            node.started = if node.parent.is_some() { node.started } else { now };
            node.timing[0] = now - node.started;
            self.close(event, now, tell);
        }
        self.running = self.ready.drain(..most.min(self.ready.len())).collect();
        let start = |event| {
            let node = self.nodes.get_mut(event)?;
            node.started = now;
            Some((*event, node.load.take()?, node.has_failed))
        };
        self.running.iter().filter_map(start).collect()
    }

    /// Counts off one part of `event`, which may complete it and so its ancestors.
    fn close(&mut self, mut event: EventId, now: u64, tell: &mut impl FnMut(u64, Timing)) {
        loop {
            let node = self.node(event);
            node.open -= 1;
            if node.open > 0 {
                return;
            }
            node.timing[1] = now - node.started;
            node.watchers.iter().for_each(|&address| tell(address, node.timing));
            let Node { parent, has_failed, references, .. } = *node;
            for follower in std::mem::take(&mut node.followers) {
                let node = self.node(follower);
                node.has_failed |= has_failed;
                node.blockers -= 1;
                if node.blockers == 0 {
                    self.ready.push_back(follower);
                }
            }
            if references == 0 && event != ROOT {
                self.nodes.remove(&event);
            }
            let Some(parent) = parent else { return };
            self.node(parent).has_failed |= has_failed;
            event = parent;
        }
    }

    /// How the root has fared, once no command can start.
    pub fn outcome(&mut self) -> Result<()> {
        let root = self.node(ROOT);
        ensure!(
            root.open == 0,
            OutOfResources,
            "an enqueued kernel waits for an event that can never complete"
        );
        ensure!(
            !root.has_failed,
            FailedEventInWaitList,
            "an enqueued kernel waited for a user event that failed"
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wave(tree: &mut Tree<char>, now: u64) -> String {
        let started = tree.advance(usize::MAX, now, &mut |_, _| ());
        started
            .into_iter()
            .map(|(_, name, has_failed)| if has_failed { '!' } else { name })
            .collect()
    }

    #[test]
    fn a_follower_waits_for_the_children_of_its_leader() {
        let mut tree = Tree::new();
        let a = tree.add(ROOT, &[], true, 'a').unwrap();
        tree.add(ROOT, &[a], false, 'b').unwrap();
        assert_eq!(wave(&mut tree, 10), "a");
        tree.add(a, &[], false, 'c').unwrap();
        assert_eq!(wave(&mut tree, 13), "c");
        assert_eq!(tree.timing(a), [0, 0]);
        assert_eq!(wave(&mut tree, 17), "b");
        assert_eq!(tree.timing(a), [3, 7]);
        assert!(tree.count(a, -1) && !tree.count(a, 0));
        assert_eq!(wave(&mut tree, 20), "");
        assert!(tree.outcome().is_ok());
        assert_eq!((tree.nodes.len(), tree.held_events()), (1, 0));
    }

    #[test]
    fn a_user_event_that_fails_or_is_never_set_fails_the_root() {
        for is_set in [false, true] {
            let mut tree = Tree::new();
            let user = tree.add_user_event();
            tree.add(ROOT, &[user], false, 'a').unwrap();
            if is_set {
                tree.settle(user, true);
            }
            tree.count(user, -1);
            assert_eq!(wave(&mut tree, 1), if is_set { "!" } else { "" });
            assert_eq!(wave(&mut tree, 2), "");
            assert!(tree.outcome().is_err());
        }
    }
}
