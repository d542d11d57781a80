//! Tests that need no device. Those that do are in `cruller-cpu` and `cruller-icd`.

mod cache;
mod events;
#[path = "../../src/graph.rs"]
mod graph;

/// The locks of `graph`, under a scheduler that explores their interleavings.
mod sync {
    use shuttle::sync::{self, MutexGuard};

    pub struct Mutex<T>(sync::Mutex<T>);

    impl<T> Mutex<T> {
        pub fn new(value: T) -> Self {
            Mutex(sync::Mutex::new(value))
        }

        pub fn lock(&self) -> MutexGuard<'_, T> {
            self.0.lock().unwrap()
        }
    }

    #[derive(Default)]
    pub struct Condvar(sync::Condvar);

    impl Condvar {
        pub fn wait<'a, T>(&self, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
            self.0.wait(guard).unwrap()
        }

        pub fn notify_all(&self) {
            self.0.notify_all();
        }
    }
}
