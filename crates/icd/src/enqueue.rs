//! What all `clEnqueue*` calls share.

use crate::prelude::*;
use cruller_runtime::Request;
use cruller_runtime::os::heap;

/// The parameters of an enqueue call that say where its command goes, and when.
#[derive(Clone, Copy)]
pub struct Enqueue<'w, 'e> {
    queue: Handle<Queue>,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
    event: Out<'e, Handle<Event>>,
    blocking: bool,
}

impl<'w, 'e> Enqueue<'w, 'e> {
    /// A call that does not block. The last three parameters are its own last three.
    pub fn new(
        queue: Handle<Queue>,
        waits: Count<'w>,
        list: Array<'w, Handle<Event>>,
        event: Out<'e, Handle<Event>>,
    ) -> Self {
        Enqueue { queue, waits, list, event, blocking: false }
    }

    pub fn blocking(self, blocking: cl_bool) -> Self {
        Enqueue { blocking: blocking != CL_FALSE, ..self }
    }

    /// Runs the entry point `name`, whose command `make` gives.
    pub fn run(
        self,
        name: &str,
        command_type: cl_command_type,
        make: impl FnOnce(&Arc<Queue>) -> Result<Command>,
    ) -> cl_int {
        entry(name, || {
            let queue = self.queue.get()?;
            self.submit(&queue, command_type, make(&queue)?)
        })
    }

    /// The last step of [`run`](Enqueue::run), for a call that has more to do afterwards.
    pub fn submit(
        self,
        queue: &Arc<Queue>,
        command_type: cl_command_type,
        command: Command,
    ) -> Result<()> {
        let Enqueue { waits, list, event, blocking, .. } = self;
        heap::check_room()?;
        let invalid = Code::InvalidEventWaitList;
        let after = &list.objects(waits, invalid).map_err(|error| error.with_code(invalid))?;
        let request = Request { command_type, after, blocking, wants_event: !event.is_null() };
        if let Some(new) = queue.enqueue(command, request)? {
            event.set(Handle::give(new));
        }
        Ok(())
    }
}
