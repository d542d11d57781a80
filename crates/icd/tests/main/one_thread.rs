//! With `CRULLER_THREADS=1`, on which stepping in a debugger relies, no two groups run at once.

use crate::alone;
use crate::session::*;
use std::time::Duration;

#[test]
fn a_waiting_thread_does_not_run_beside_the_only_worker() {
    if alone::case().is_none() {
        alone::run(0, &[("CRULLER_THREADS", "1"), ("CRULLER_TIER", "fast")]);
        return;
    }
    let source = "kernel void k(global int *p) {
        atomic_max(p + 1, atomic_inc(p) + 1);
        uint x = p[2];
        for (int i = 0; i < 20000000; i++) x = x * x + 1;
        p[2] = x;
        atomic_dec(p);
    }";
    let session = Session::new();
    let counts = session.buffer(&[0; 12]);
    session.launch(session.kernel(source, "", counts), 8, 1, &[]).unwrap();
    std::thread::sleep(Duration::from_millis(20));
    assert_eq!(session.read_ints(counts)[..2], [0, 1]);
}
