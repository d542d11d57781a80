//! Random scripts. Calls are proposed at random, and kept if the model accepts them.

use super::call::*;
use super::model::{Kind, Model};
use fastrand::Rng;
use serde::{Deserialize, Serialize};
use std::fmt;

/// Some calls, after which everything is read back and released.
#[derive(Clone, Serialize, Deserialize)]
pub struct Script {
    seed: u64,
    calls: Vec<(Id, Call)>,
}

impl Script {
    pub fn generate(seed: u64) -> Script {
        let mut writer = Writer::new(seed);
        let length = writer.pick(&[10, 20, 40, 80]);
        let queue = writer.new_queue();
        let buffer = writer.new_buffer();
        [queue, buffer, Call::CreateKernel].into_iter().for_each(|call| writer.offer(call));
        // Releases can leave little to do, so the attempts are limited.
        for _ in 0..20 * length {
            if let Some(call) = (writer.calls.len() < length).then(|| writer.propose()).flatten() {
                writer.offer(call);
            }
        }
        Script { seed, calls: writer.calls }
    }

    /// Those of its calls that are valid, and then those that bring it to an end.
    pub(super) fn completed(&self) -> Vec<(Id, Call)> {
        let mut writer = Writer::new(self.seed);
        for (id, call) in &self.calls {
            writer.next = *id;
            writer.offer(call.clone());
        }
        writer.wind_down();
        writer.calls
    }

    /// A script from which no single call can be taken without making `fails` false.
    pub fn shrink(mut self, mut fails: impl FnMut(&Script) -> bool) -> Script {
        let mut has_shrunk = true;
        while std::mem::take(&mut has_shrunk) {
            for index in (0..self.calls.len()).rev() {
                let mut smaller = self.clone();
                smaller.calls.remove(index);
                if fails(&smaller) {
                    (self, has_shrunk) = (smaller, true);
                }
            }
        }
        self
    }
}

impl fmt::Display for Script {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{CONTEXT}: the context\n{PROGRAM}: the program")?;
        self.completed().iter().try_for_each(|(id, call)| writeln!(f, "{id}: {call:?}"))
    }
}

struct Writer {
    rng: Rng,
    model: Model,
    calls: Vec<(Id, Call)>,
    next: Id,
}

impl Writer {
    fn new(seed: u64) -> Writer {
        Writer {
            rng: Rng::with_seed(seed),
            model: Model::new(),
            calls: Vec::new(),
            next: PROGRAM + 1,
        }
    }

    fn offer(&mut self, call: Call) {
        if self.model.apply(self.next, &call).is_some() {
            self.calls.push((self.next, call));
            self.next += 1;
        }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// True this many times in a hundred.
    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    fn any(&mut self, kind: Kind) -> Option<Id> {
        self.rng.choice(self.model.objects_of(kind))
    }

    fn unset_events(&self) -> Vec<Id> {
        let events = self.model.objects_of(Kind::Event).into_iter();
        events.filter(|&event| self.model.order.is_unset(event)).collect()
    }

    /// Most often a recent one, which may well not have finished.
    fn event(&mut self) -> Option<Id> {
        let (events, most) = (self.model.objects_of(Kind::Event), self.pick(&[2, 4, usize::MAX]));
        self.rng.choice(events.into_iter().rev().take(most))
    }

    fn new_queue(&mut self) -> Call {
        Call::CreateQueue { is_out_of_order: self.chance(50), is_profiled: self.chance(30) }
    }

    fn new_buffer(&mut self) -> Call {
        // The runtime does small transfers at once, and shares large ones out.
        let size = self.pick(&[64, 300, 512, 512, 1024, 1024, 4096, 1 << 18]);
        Call::CreateBuffer { size, is_lent: self.chance(30) }
    }

    fn propose(&mut self) -> Option<Call> {
        Some(match self.rng.u8(..100) {
            0..=2 => self.new_queue(),
            3..=5 => self.new_buffer(),
            6..=8 => Call::CreateSubBuffer(self.span(ALIGNMENT)?),
            9 => Call::CreateKernel,
            10..=14 => Call::CreateUserEvent { fails: self.chance(20) },
            15..=17 => Call::SetUserEvent(self.rng.choice(self.unset_events())?),
            18..=23 => {
                use Trigger::*;
                let sets = self.rng.choice(self.unset_events()).filter(|_| self.chance(30));
                let trigger = self.pick(&[Submitted, Running, Complete, Complete, Complete]);
                Call::OnEvent { event: self.event()?, trigger, sets }
            }
            24..=31 => Call::UseMapping(self.rng.choice(self.model.mappings())?),
            32..=34 => Call::Wait((0..self.rng.usize(1..4)).filter_map(|_| self.event()).collect()),
            35 => Call::Flush(self.any(Kind::Queue)?),
            36 => Call::Finish(self.any(Kind::Queue)?),
            style @ 37..=43 => {
                let (object, kind) = self.rng.choice(self.model.objects().collect::<Vec<_>>())?;
                if kind != Kind::Event && self.model.objects_of(kind).len() == 1 && self.chance(80)
                {
                    return None;
                }
                if style == 37 { Call::Retain(object) } else { Call::Release(object) }
            }
            _ => Call::Enqueue(self.enqueue()?),
        })
    }

    /// Some bytes whose start and length are multiples of `unit`.
    fn span(&mut self, unit: usize) -> Option<Span> {
        let buffer = self.any(Kind::Buffer)?;
        let units = self.model.size(buffer) / unit;
        let start = self.rng.choice(0..units)?;
        let end = self.rng.usize(start + 1..=units);
        let (start, end) = if self.chance(20) { (0, units) } else { (start, end) };
        Some(Span { buffer, bytes: start * unit..end * unit })
    }

    /// Two spans of one length.
    fn spans(&mut self) -> Option<[Span; 2]> {
        let spans = [self.span(1)?, self.span(1)?];
        let length = spans[0].bytes.len().min(spans[1].bytes.len());
        Some(spans.map(|Span { buffer, bytes }| Span {
            buffer,
            bytes: bytes.start..bytes.start + length,
        }))
    }

    fn command(&mut self) -> Option<Command> {
        Some(match self.rng.u8(..24) {
            0..=3 => Command::Read(self.span(1)?),
            4..=6 => Command::Write(self.span(1)?),
            7 | 8 => {
                let pattern = 1 << self.rng.u8(..8);
                Command::Fill(self.span(pattern)?, pattern)
            }
            9..=11 => self.spans().map(|[from, to]| Command::Copy { from, to })?,
            12..=16 => {
                // Some launches last long enough for a command that does not wait to overtake them.
                let ([from, to], work) = (self.spans()?, self.pick(&[1, 1, 2_000, 100_000]));
                let rounds = usize::div_ceil(work, to.bytes.len()) as u32;
                Command::Launch { kernel: self.any(Kind::Kernel)?, from, to, rounds }
            }
            17 | 18 => {
                let mode = self.pick(&[MapMode::Read, MapMode::Write, MapMode::Invalidate]);
                Command::Map(self.span(1)?, mode)
            }
            19 | 20 => Command::Unmap(self.rng.choice(self.model.mappings())?),
            21 => Command::Marker,
            _ => Command::Barrier,
        })
    }

    fn enqueue(&mut self) -> Option<Enqueue> {
        let command = self.command()?;
        let may_block = matches!(command, Command::Read(_) | Command::Write(_) | Command::Map(..));
        let mut enqueue = Enqueue {
            queue: self.any(Kind::Queue)?,
            command,
            after: (0..self.pick(&[0, 0, 0, 1, 1, 2])).filter_map(|_| self.event()).collect(),
            wants_event: self.chance(75),
            blocks: may_block && self.chance(25),
            route: {
                use Route::*;
                self.pick(&[
                    Direct,
                    Direct,
                    Direct,
                    Direct,
                    Recorded,
                    Recorded,
                    Native,
                    ThroughChildren,
                    ThroughPipe,
                ])
            },
        };
        // The latest hazard may well follow the others.
        while let Some(&hazard) = self.model.hazards(&enqueue)?.last() {
            enqueue.after.push(hazard);
        }
        Some(enqueue)
    }

    fn wind_down(&mut self) {
        let mut unset = self.unset_events();
        self.rng.shuffle(&mut unset);
        unset.into_iter().for_each(|event| self.offer(Call::SetUserEvent(event)));
        // Otherwise the releases meet commands in flight.
        if self.chance(70) || !self.model.mappings().is_empty() {
            self.read_back();
        }
        assert!(
            self.model.mappings().is_empty(),
            "a mapping would keep its buffer from being released"
        );
        while let Some((object, _)) = self.rng.choice(self.model.objects().collect::<Vec<_>>()) {
            self.offer(Call::Release(object));
        }
    }

    fn read_back(&mut self) {
        let queues = self.model.objects_of(Kind::Queue);
        queues.iter().for_each(|&queue| self.offer(Call::Finish(queue)));
        let Some(queue) = self.rng.choice(queues) else { return };
        let enqueue = |command, blocks| {
            Call::Enqueue(Enqueue {
                queue,
                command,
                after: Vec::new(),
                wants_event: false,
                blocks,
                route: Route::Direct,
            })
        };
        for mapping in self.model.mappings() {
            self.offer(Call::UseMapping(mapping));
            self.offer(enqueue(Command::Unmap(mapping), false));
        }
        self.offer(Call::Finish(queue));
        for buffer in self.model.objects_of(Kind::Buffer) {
            let whole = Span { buffer, bytes: 0..self.model.size(buffer) };
            self.offer(enqueue(Command::Read(whole), true));
        }
    }
}
