//! Every math function stays within the specification's limit, on edge cases and seeded samples.

use cruller_accuracy::{FUNCTIONS, Format, Subject, session};

fn check(format: Format, samples: usize) {
    let session = session().unwrap();
    let mut faults = Vec::new();
    for function in FUNCTIONS {
        let worst = Subject::new(&session, function, format).unwrap().sample(samples, 1).unwrap();
        if worst.ulps > function.limit(format) {
            faults.push(format!("{}: {worst:?}", function.name));
        }
    }
    assert!(faults.is_empty(), "beyond the limit:\n{}", faults.join("\n"));
}

#[test]
fn half() {
    check(Format::Half, 20_000);
}

#[test]
fn float() {
    check(Format::Float, 100_000);
}

#[test]
fn double() {
    check(Format::Double, 500);
}
