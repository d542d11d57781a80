//! A process that may not make memory executable, as under `MemoryDenyWriteExecute=`.

use crate::alone;
use crate::session::*;

#[test]
fn kernels_run_on_both_tiers_where_no_page_may_become_executable() {
    const NEED: &str = "PR_SET_MDWE, from Linux 6.3";
    if alone::case().is_none() {
        for tier in alone::tiers() {
            if alone::run(0, &[("CRULLER_TIER", tier)]).errors.contains(NEED) {
                cruller_skip::unfit_machine(NEED);
            }
        }
        return;
    }
    let refuse_gain = libc::c_ulong::from(libc::PR_MDWE_REFUSE_EXEC_GAIN);
    if unsafe { libc::prctl(libc::PR_SET_MDWE, refuse_gain, 0u64, 0u64, 0u64) } != 0 {
        return cruller_skip::unfit_machine(NEED);
    }
    let session = Session::new();
    let buffer = session.buffer(&[1, 2, 3]);
    session.launch(session.kernel(INCREMENT, "", buffer), 3, 1, &[]).unwrap();
    assert_eq!(session.read(buffer), [2, 3, 4]);
}
