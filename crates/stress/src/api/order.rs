//! What must finish before what: the specification's rules for queues and events.

use super::call::{Command, Enqueue, Id};
use std::collections::{BTreeMap, BTreeSet};

/// A command or a user event.
struct Event {
    /// All that finish before it begins, directly or not.
    ancestors: BTreeSet<Id>,
    fails: bool,
    origin: Origin,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Command,
    UnsetUser,
    /// A user event that a callback sets when this event ends.
    UserSetAfter(Id),
    SetUser,
}

struct Queue {
    is_out_of_order: bool,
    commands: Vec<Id>,
    /// The last command that holds back all later ones.
    barrier: Option<Id>,
}

#[derive(Default)]
pub struct Order {
    events: BTreeMap<Id, Event>,
    queues: BTreeMap<Id, Queue>,
    /// Those that the host has seen to be over.
    finished: BTreeSet<Id>,
}

impl Order {
    pub fn add_queue(&mut self, id: Id, is_out_of_order: bool) {
        self.queues.insert(id, Queue { is_out_of_order, commands: Vec::new(), barrier: None });
    }

    pub fn add_user_event(&mut self, id: Id, fails: bool) {
        self.events
            .insert(id, Event { ancestors: BTreeSet::new(), fails, origin: Origin::UnsetUser });
    }

    pub fn add_command(&mut self, id: Id, enqueue: &Enqueue) {
        let (ancestors, fails) = (self.ancestors(enqueue), self.any_fails(&enqueue.after));
        self.events.insert(id, Event { ancestors, fails, origin: Origin::Command });
        let queue = self.queues.get_mut(&enqueue.queue).expect("the queue was added");
        queue.commands.push(id);
        if !queue.is_out_of_order || matches!(enqueue.command, Command::Barrier) {
            queue.barrier = Some(id);
        }
    }

    /// All that would finish before this command begins.
    pub fn ancestors(&self, Enqueue { queue, command, after, .. }: &Enqueue) -> BTreeSet<Id> {
        let queue = &self.queues[queue];
        let follows_all = matches!(command, Command::Marker | Command::Barrier) && after.is_empty();
        let named = if follows_all { &queue.commands } else { after };
        let mut ancestors = self.with_ancestors(named.iter().chain(&queue.barrier));
        ancestors.extend(&self.finished);
        ancestors
    }

    fn with_ancestors<'a>(&self, events: impl IntoIterator<Item = &'a Id>) -> BTreeSet<Id> {
        events
            .into_iter()
            .flat_map(|id| self.events[id].ancestors.iter().chain([id]))
            .copied()
            .collect()
    }

    pub fn commands_of(&self, queue: Id) -> &[Id] {
        &self.queues[&queue].commands
    }

    /// A failure passes along wait lists only.
    pub fn any_fails(&self, events: &[Id]) -> bool {
        events.iter().any(|id| self.events[id].fails)
    }

    /// The user events that the host has yet to set before all of these can end.
    pub fn gates<'a>(&self, events: impl IntoIterator<Item = &'a Id>) -> BTreeSet<Id> {
        let gates_of = |id: Id| match self.events[&id].origin {
            Origin::UnsetUser => BTreeSet::from([id]),
            Origin::UserSetAfter(other) => self.gates([&other]),
            Origin::Command | Origin::SetUser => BTreeSet::new(),
        };
        self.with_ancestors(events).into_iter().flat_map(gates_of).collect()
    }

    pub fn is_held(&self, event: Id) -> bool {
        !self.is_finished(event) && !self.gates([&event]).is_empty()
    }

    pub fn is_user_event(&self, event: Id) -> bool {
        self.events[&event].origin != Origin::Command
    }

    pub fn is_unset(&self, id: Id) -> bool {
        self.events.get(&id).is_some_and(|event| event.origin == Origin::UnsetUser)
    }

    /// Sets a user event, now or when another event ends.
    pub fn set(&mut self, user: Id, after: Option<Id>) {
        let event = self.events.get_mut(&user).expect("the event was added");
        event.origin = after.map_or(Origin::SetUser, Origin::UserSetAfter);
        self.finished.extend(after.is_none().then_some(user));
    }

    pub fn is_finished(&self, event: Id) -> bool {
        self.finished.contains(&event)
    }

    /// The host waits for these. Nothing if that would never end.
    pub fn wait(&mut self, events: &[Id]) -> Option<()> {
        self.gates(events).is_empty().then(|| self.finished.extend(self.with_ancestors(events)))
    }
}
