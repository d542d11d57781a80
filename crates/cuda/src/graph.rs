//! A recording as a CUDA graph, which the driver takes in one call.
//!
//! The first replay is issued step by step, and compiles what it needs. The second is captured. So a recording that
//! changes before each replay never pays for a graph.

use crate::card::{Card, Current};
use crate::driver::{Raw, call};
use crate::kernel::GpuKernel;
use crate::transfer;
use cruller_runtime::{Result, Sequence, Source, Transfer, Work};
use std::sync::Arc;

/// What is known of a recording from its earlier replays. Its objects keep their addresses.
enum History {
    Issued,
    Captured(Graph),
    Unfit,
}

struct Graph {
    card: Arc<Card>,
    executable: Raw,
}

/// Adds `sequence` to `stream` as a graph, if it has one by now, and says whether it did.
pub fn launch(
    card: &Arc<Card>,
    current: &Current,
    sequence: &Sequence,
    stream: Raw,
) -> Result<bool> {
    let mut memo = sequence.memo.lock();
    let Some(history) = memo.as_mut().and_then(|memo| memo.downcast_mut::<History>()) else {
        let is_fit = sequence.steps.len() > 1 && sequence.steps.iter().all(can_be_captured);
        *memo = Some(Box::new(if is_fit { History::Issued } else { History::Unfit }));
        return Ok(false);
    };
    if matches!(history, History::Issued) {
        let captured = capture(card, current, &sequence.steps);
        *history = captured
            .inspect_err(|error| tracing::info!("no graph: {error}"))
            .map_or(History::Unfit, History::Captured);
    }
    let History::Captured(graph) = history else { return Ok(false) };
    // SAFETY: The caller keeps the sequence alive until the stream has done it, and with it the graph.
    unsafe { call!(current.driver, cuGraphLaunch(graph.executable, stream)) }.map(|()| true)
}

/// Whether a step needs nothing from the host, and nothing that differs between replays.
fn can_be_captured(step: &Work) -> bool {
    match step {
        Work::Nothing => true,
        Work::Launch(launch) => !launch.device_kernel::<GpuKernel>().prints(),
        Work::Transfer(Transfer { from, to, .. }) => {
            let source_is_fit = match from {
                Source::Region(from) => from.owner().is_some() && from.is_dense(),
                Source::Pattern(pattern) => matches!(pattern.len(), 1 | 4),
            };
            source_is_fit && to.owner().is_some() && to.is_dense()
        }
        Work::Native(_) | Work::Sequence(_) | Work::Begun(_) => false,
    }
}

fn capture(card: &Arc<Card>, current: &Current, steps: &[Work]) -> Result<Graph> {
    /// Other threads may go on calling the driver.
    const RELAXED: u32 = 2;
    // The queue's own stream cannot be used, since its monitor asks about it at any time.
    let stream = Raw::THREAD_STREAM;
    let issue = |step: &Work| match step {
        Work::Launch(launch) => {
            let kernel: &GpuKernel = launch.device_kernel();
            let mut parts = kernel.choose(current, launch)?.into_iter();
            parts.try_for_each(|part| kernel.issue(current, part, launch, 0, stream))
        }
        Work::Transfer(step) => transfer::issue(current, step, stream),
        _ => Ok(()),
    };
    let driver = current.driver;
    let (mut graph, mut executable) = (Raw::default(), Raw::default());
    // SAFETY: The context is current, both results are valid for writing, and the capture is ended whatever happens.
    unsafe {
        call!(driver, cuStreamBeginCapture_v2(stream, RELAXED))?;
        let issued = steps.iter().try_for_each(issue);
        call!(driver, cuStreamEndCapture(stream, &mut graph))?;
        let made = issued
            .and_then(|()| call!(driver, cuGraphInstantiateWithFlags(&mut executable, graph, 0)));
        (driver.cuGraphDestroy)(graph);
        made.map(|()| Graph { card: card.clone(), executable })
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: Each replay in a stream holds the graph, so there is none.
        self.card.release(|driver| unsafe { (driver.cuGraphExecDestroy)(self.executable) });
    }
}
