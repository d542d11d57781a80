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

/// A float expression in `x` and `y` under `-cl-fast-relaxed-math`, for random arguments from two ranges.
fn relaxed(expression: &str, ranges: [(f32, f32); 2]) -> Vec<[f64; 3]> {
    let session = session().unwrap();
    let source = format!(
        "kernel void k(global float *p) {{
             p += 3 * get_global_id(0);
             float x = p[0], y = p[1];
             p[2] = {expression};
         }}"
    );
    let program = session.build_source(source.as_bytes(), "-cl-fast-relaxed-math").unwrap();
    let kernel = program.kernel("k").unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let mut draw = |(low, high): (f32, f32)| match low > 0.0 {
        true => f32::from_bits(random.u32(low.to_bits()..high.to_bits())),
        false => low + random.f32() * (high - low),
    };
    let count = 100_000;
    let numbers = (0..count).flat_map(|_| [draw(ranges[0]), draw(ranges[1]), 0.0]);
    let buffer = session.buffer(&numbers.flat_map(f32::to_ne_bytes).collect::<Vec<_>>()).unwrap();
    kernel.set_memory(0, &buffer).unwrap();
    session.launch(&kernel, &cruller_test::opencl::Range::line(count)).unwrap();
    let bytes = session.read(&buffer).unwrap();
    let numbers: Vec<_> =
        bytes.as_chunks().0.iter().map(|&bytes| f64::from(f32::from_ne_bytes(bytes))).collect();
    numbers.as_chunks().0.to_vec()
}

/// The bounds are those of the specification's table for unsafe math optimisations.
#[test]
fn relaxed_float() {
    type Case = (&'static str, fn(f64, f64) -> f64, [(f32, f32); 2], f64);
    let turn = (-std::f32::consts::PI, std::f32::consts::PI);
    let absolute: [Case; 4] = [
        ("sin(x)", |x, _| x.sin(), [turn; 2], 2f64.powi(-11)),
        ("cos(x)", |x, _| x.cos(), [turn; 2], 2f64.powi(-11)),
        ("log(x)", |x, _| x.ln(), [(0.5, 2.0); 2], 2f64.powi(-21)),
        ("log2(x)", |x, _| x.log2(), [(0.5, 2.0); 2], 2f64.powi(-21)),
    ];
    for (expression, exact, ranges, bound) in absolute {
        for [x, y, result] in relaxed(expression, ranges) {
            assert!((result - exact(x, y)).abs() <= bound, "{expression} at {x} is {result}");
        }
    }
    let powers = [(1e-3, 1e3), (-12.0, 12.0)];
    let in_ulps: [Case; 9] = [
        ("log(x)", |x, _| x.ln(), [(2.0, f32::MAX); 2], 3.0),
        ("log(x)", |x, _| x.ln(), [(f32::from_bits(1), 0.5); 2], 3.0),
        ("log2(x)", |x, _| x.log2(), [(2.0, f32::MAX); 2], 3.0),
        ("log2(x)", |x, _| x.log2(), [(f32::from_bits(1), 0.5); 2], 3.0),
        ("tan(x)", |x, _| x.tan(), [(0.01, 1.5); 2], 8192.0),
        ("powr(x, y)", f64::powf, powers, 8192.0),
        ("pow(x, y)", f64::powf, powers, 8192.0),
        ("pow(-x, rint(y))", |x, y| (-x).powf(y.round_ties_even()), powers, 8192.0),
        ("x / y", |x, y| x / y, [(1e-18, 1e18); 2], 2.5),
    ];
    for (expression, exact, ranges, bound) in in_ulps {
        for [x, y, result] in relaxed(expression, ranges) {
            let error = Format::Float.error(result, exact(x, y));
            assert!(error <= bound, "{expression} at {x}, {y} is {result}");
        }
    }
}
