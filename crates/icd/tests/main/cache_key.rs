//! Cached code serves only a process that would make the same.

use crate::alone;
use crate::session::*;

#[test]
fn other_settings_or_another_llvm_do_not_get_cached_code() {
    if alone::case().is_some() {
        let session = Session::new();
        let buffer = session.buffer(&[1, 2]);
        session.launch(session.kernel(INCREMENT, "", buffer), 2, 2, &[]).unwrap();
        return assert_eq!(session.read(buffer), [2, 3]);
    }
    if !alone::has_llvm() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let cache = folder.path().join("cache");
    let llvm = folder.path().join("libLLVM.so");
    std::os::unix::fs::symlink(cruller_llvm::Llvm::get().unwrap().path(), &llvm).unwrap();
    let finds_code = |setting: (&str, &str)| {
        let usual = [
            ("CRULLER_CACHE", cache.to_str().unwrap()),
            ("CRULLER_LLVM", llvm.to_str().unwrap()),
            ("CRULLER_THREADS", "1"),
            ("CRULLER_TIER", "auto"),
            ("CRULLER_LOG", "info"),
        ];
        alone::run(0, &[&usual[..], &[setting]].concat()).errors.contains("`k` from the cache")
    };
    assert!(!finds_code(("CRULLER_TIER", "opt")));
    assert!(finds_code(("CRULLER_TIER", "auto")));
    assert!(finds_code(("CRULLER_LLVM", "off")));
    assert!(!finds_code(("CRULLER_THREADS", "2")));
    assert!(!finds_code(("CRULLER_TUNE", "off")));

    std::fs::remove_file(&llvm).unwrap();
    std::fs::write(&llvm, "another library under the same name").unwrap();
    assert!(!finds_code(("CRULLER_TIER", "auto")));
}
