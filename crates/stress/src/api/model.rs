//! Says which calls are valid, and what they must give. It shares nothing with the runtime.
//!
//! A command is refused unless it is ordered after every earlier one whose bytes it would race
//! for. So however the commands really run, they give what they do here, one by one in the order of
//! their calls. A call that would wait for ever is refused too.

use super::call::*;
use super::order::Order;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Context,
    Program,
    Kernel,
    Queue,
    Buffer,
    Event,
}

/// Some bytes of a buffer that is no sub-buffer.
#[derive(Clone)]
struct Extent {
    root: Id,
    bytes: Range<usize>,
}

/// A command's use of memory.
#[derive(Clone)]
struct Access {
    /// The buffer or sub-buffer that it names.
    buffer: Id,
    extent: Extent,
    writes: bool,
}

impl Access {
    fn races_with(&self, other: &Access) -> bool {
        let (a, b) = (&self.extent, &other.extent);
        let overlaps =
            a.root == b.root && a.bytes.start < b.bytes.end && b.bytes.start < a.bytes.end;
        overlaps && (self.writes || other.writes)
    }
}

struct Mapping {
    access: Access,
    /// Whether its bytes have values. After [`MapMode::Invalidate`], the host must supply them.
    is_defined: bool,
}

#[derive(Default)]
pub struct Model {
    pub order: Order,
    /// What the host holds, with the number of its references.
    held: BTreeMap<Id, (Kind, usize)>,
    buffers: BTreeMap<Id, Extent>,
    memory: BTreeMap<Id, Vec<u8>>,
    accesses: Vec<(Id, Access)>,
    mappings: BTreeMap<Id, Mapping>,
    /// What the host gets from each read that does not fail, and from each use of a mapping.
    pub seen: BTreeMap<Id, Vec<u8>>,
}

impl Model {
    pub fn new() -> Model {
        let held = BTreeMap::from([(CONTEXT, (Kind::Context, 1)), (PROGRAM, (Kind::Program, 1))]);
        Model { held, ..Model::default() }
    }

    pub fn objects(&self) -> impl Iterator<Item = (Id, Kind)> {
        self.held.iter().map(|(&id, &(kind, _))| (id, kind))
    }

    pub fn objects_of(&self, kind: Kind) -> Vec<Id> {
        self.objects().filter(|object| object.1 == kind).map(|object| object.0).collect()
    }

    pub fn mappings(&self) -> Vec<Id> {
        self.mappings.keys().copied().collect()
    }

    pub fn size(&self, buffer: Id) -> usize {
        self.buffers[&buffer].bytes.len()
    }

    /// Whether the host, a sub-buffer or a command that cannot have run yet still needs an object.
    pub fn is_needed(&self, buffer: Id) -> bool {
        let needs = |user: &Id| {
            *user == buffer || self.buffers.get(user).is_some_and(|own| own.root == buffer)
        };
        let is_to_run = |id: Id| self.order.is_held(id) && !self.order.any_fails(&[id]);
        self.held.keys().any(needs)
            || self.accesses.iter().any(|(id, access)| needs(&access.buffer) && is_to_run(*id))
    }

    /// Takes a call. Nothing, and no change, if it is not valid here.
    pub fn apply(&mut self, id: Id, call: &Call) -> Option<()> {
        match *call {
            Call::CreateQueue { is_out_of_order, .. } => {
                self.create(id, Kind::Queue, CONTEXT)?;
                self.order.add_queue(id, is_out_of_order);
            }
            Call::CreateBuffer { size, .. } => {
                self.create(id, Kind::Buffer, CONTEXT)?;
                self.buffers.insert(id, Extent { root: id, bytes: 0..size });
                self.memory.insert(id, content(id, size));
            }
            Call::CreateSubBuffer(ref span) => {
                let extent = self.access(span, false)?.extent;
                require(extent.root == span.buffer && span.bytes.start.is_multiple_of(ALIGNMENT))?;
                self.create(id, Kind::Buffer, span.buffer)?;
                self.buffers.insert(id, extent);
            }
            Call::CreateKernel => self.create(id, Kind::Kernel, PROGRAM)?,
            Call::CreateUserEvent { fails } => {
                self.create(id, Kind::Event, CONTEXT)?;
                self.order.add_user_event(id, fails);
            }
            Call::SetUserEvent(event) => {
                require(self.order.is_unset(event))?;
                self.order.set(event, None);
            }
            Call::Enqueue(ref enqueue) => self.enqueue(id, enqueue)?,
            Call::OnEvent { event, trigger, sets } => {
                self.holds(Kind::Event, &[event])?;
                // A user event never runs.
                require(trigger == Trigger::Complete || !self.order.is_user_event(event))?;
                if let Some(user) = sets {
                    let is_circular = self.order.gates([&event]).contains(&user);
                    require(
                        trigger == Trigger::Complete && self.order.is_unset(user) && !is_circular,
                    )?;
                    self.order.set(user, Some(event));
                }
            }
            Call::UseMapping(mapping) => self.use_mapping(id, mapping)?,
            Call::Wait(ref events) => {
                require(!events.is_empty())?;
                self.holds(Kind::Event, events)?;
                self.order.wait(events)?;
            }
            Call::Flush(queue) => self.holds(Kind::Queue, &[queue])?,
            Call::Finish(queue) => {
                self.holds(Kind::Queue, &[queue])?;
                let commands = self.order.commands_of(queue).to_vec();
                self.order.wait(&commands)?;
            }
            Call::Retain(object) => self.held.get_mut(&object)?.1 += 1,
            Call::Release(object) => self.release(object)?,
        }
        Some(())
    }

    fn holds(&self, kind: Kind, objects: &[Id]) -> Option<()> {
        require(objects.iter().all(|id| self.held.get(id).is_some_and(|held| held.0 == kind)))
    }

    fn create(&mut self, id: Id, kind: Kind, from: Id) -> Option<()> {
        require(self.held.contains_key(&from))?;
        self.held.insert(id, (kind, 1));
        Some(())
    }

    fn release(&mut self, object: Id) -> Option<()> {
        let (kind, references) = *self.held.get(&object)?;
        if references > 1 {
            self.held.insert(object, (kind, references - 1));
            return Some(());
        }
        // The host keeps what it needs to set its user events and to unmap.
        let is_for_unmapping = self.mappings.iter().any(|(map, mapping)| {
            mapping.access.buffer == object
                || kind == Kind::Queue && self.order.commands_of(object).contains(map)
        });
        require(!self.order.is_unset(object) && !is_for_unmapping)?;
        self.held.remove(&object).map(drop)
    }

    fn access(&self, Span { buffer, bytes }: &Span, writes: bool) -> Option<Access> {
        self.holds(Kind::Buffer, &[*buffer])?;
        let Extent { root, bytes: whole } = &self.buffers[buffer];
        require(!bytes.is_empty() && bytes.end <= whole.len())?;
        let extent =
            Extent { root: *root, bytes: whole.start + bytes.start..whole.start + bytes.end };
        Some(Access { buffer: *buffer, extent, writes })
    }

    /// What a command reads, and then what it writes.
    fn accesses(&self, command: &Command) -> Option<Vec<Access>> {
        Some(match command {
            Command::Read(span) => vec![self.access(span, false)?],
            Command::Write(span) | Command::Fill(span, _) => vec![self.access(span, true)?],
            Command::Copy { from, to } | Command::Launch { from, to, .. } => {
                let (from, to) = (self.access(from, false)?, self.access(to, true)?);
                require(!from.races_with(&to))?;
                vec![from, to]
            }
            Command::Map(span, mode) => vec![self.access(span, *mode != MapMode::Read)?],
            Command::Unmap(mapping) => vec![self.mappings.get(mapping)?.access.clone()],
            Command::Marker | Command::Barrier => Vec::new(),
        })
    }

    /// The earlier commands that this one must follow, and does not.
    pub fn hazards(&self, enqueue: &Enqueue) -> Option<BTreeSet<Id>> {
        self.holds(Kind::Queue, &[enqueue.queue])?;
        self.holds(Kind::Event, &enqueue.after)?;
        let accesses = self.accesses(&enqueue.command)?;
        let racing =
            self.accesses.iter().filter(|(_, old)| accesses.iter().any(|new| new.races_with(old)));
        let mut earlier: BTreeSet<Id> = racing.map(|(id, _)| *id).collect();
        if let Command::Unmap(mapping) = enqueue.command {
            earlier.insert(mapping);
        }
        Some(&earlier - &self.order.ancestors(enqueue))
    }

    fn enqueue(&mut self, id: Id, enqueue: &Enqueue) -> Option<()> {
        require(self.hazards(enqueue)?.is_empty())?;
        let (accesses, fails) =
            (self.accesses(&enqueue.command)?, self.order.any_fails(&enqueue.after));
        let mut mapped = self.mappings.values().map(|mapping| &mapping.access);
        require(match &enqueue.command {
            Command::Unmap(mapping) => !fails && self.mappings[mapping].is_defined,
            Command::Map(..) => {
                // Unmapping could not tell two mappings at one address apart.
                let new = &accesses[0];
                let start = |access: &Access| (access.extent.root, access.extent.bytes.start);
                !fails && !mapped.any(|old| old.races_with(new) || start(old) == start(new))
            }
            _ => !mapped.any(|old| accesses.iter().any(|new| old.races_with(new))),
        })?;
        if let Command::Launch { kernel, .. } = enqueue.command {
            self.holds(Kind::Kernel, &[kernel])?;
        }
        require(!enqueue.blocks || self.order.gates(&self.order.ancestors(enqueue)).is_empty())?;

        self.order.add_command(id, enqueue);
        if enqueue.blocks {
            self.order.wait(&[id]).expect("nothing holds the command back");
        }
        // A call that returns an error gives no event.
        if enqueue.wants_event && !(enqueue.blocks && fails) {
            self.held.insert(id, (Kind::Event, 1));
        }
        if !fails {
            self.perform(id, &enqueue.command, &accesses);
        }
        self.accesses.extend(accesses.into_iter().map(|access| (id, access)));
        Some(())
    }

    fn bytes(&mut self, Access { extent, .. }: &Access) -> &mut [u8] {
        &mut self.memory.get_mut(&extent.root).expect("a buffer has memory")[extent.bytes.clone()]
    }

    fn perform(&mut self, id: Id, command: &Command, accesses: &[Access]) {
        let (Some(source), Some(target)) = (accesses.first(), accesses.last()) else { return };
        let read = self.bytes(source).to_vec();
        match *command {
            Command::Read(_) => drop(self.seen.insert(id, read)),
            Command::Write(_) => self.bytes(target).copy_from_slice(&content(id, read.len())),
            Command::Fill(_, pattern) => {
                self.bytes(target)
                    .copy_from_slice(&content(id, pattern).repeat(read.len() / pattern));
            }
            Command::Copy { .. } => self.bytes(target).copy_from_slice(&read),
            Command::Launch { rounds, .. } => {
                for (to, from) in self.bytes(target).iter_mut().zip(read) {
                    let step = |to: u8, round| (u32::from(to) * 5 + u32::from(from) + round) as u8;
                    *to = (0..rounds).fold(*to, step);
                }
            }
            Command::Map(_, mode) => {
                let is_defined = mode != MapMode::Invalidate;
                self.mappings.insert(id, Mapping { access: target.clone(), is_defined });
            }
            Command::Unmap(mapping) => drop(self.mappings.remove(&mapping)),
            Command::Marker | Command::Barrier => {}
        }
    }

    fn use_mapping(&mut self, id: Id, mapping: Id) -> Option<()> {
        require(self.order.is_finished(mapping))?;
        let Mapping { access, is_defined } = self.mappings.get_mut(&mapping)?;
        let (access, was_defined) = (access.clone(), std::mem::replace(is_defined, true));
        let old = self.bytes(&access).to_vec();
        if access.writes {
            self.bytes(&access).copy_from_slice(&content(id, old.len()));
        }
        self.seen.extend(was_defined.then_some((id, old)));
        Some(())
    }
}

fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}
