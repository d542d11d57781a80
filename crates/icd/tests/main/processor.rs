//! `CRULLER_PROCESSOR` reaches the first tier.

use crate::alone;
use crate::session::*;

#[test]
fn without_sse4_the_first_tier_rounds_by_calling_the_host() {
    if alone::case().is_some() {
        let session = Session::new();
        let buffer = session.buffer(&(-2.5f32).to_le_bytes());
        let kernel =
            session.kernel("kernel void k(global float *p) { *p = floor(*p); }", "", buffer);
        session.launch(kernel, 1, 1, &[]).unwrap();
        return assert_eq!(session.read(buffer), (-3f32).to_le_bytes());
    }
    let calls_host = |processor| {
        let settings =
            [("CRULLER_TIER", "fast"), ("CRULLER_PROCESSOR", processor), ("CRULLER_LOG", "debug")];
        alone::run(0, &settings).errors.contains("`k` calls the host's `floorf`")
    };
    assert!(calls_host("sse2"));
    assert_eq!(calls_host("sse4"), !is_x86_feature_detected!("sse4.1"));
}
