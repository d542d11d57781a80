//! Measures the errors of the math built-ins, in ULPs, against references that share no code
//! with them. It is for Cruller's own tests; `docs/math.md` has the results.

mod formats;
mod functions;
mod precise;

pub use formats::Format;
pub use functions::{FUNCTIONS, Function};

use cruller_test::Platform;
use cruller_test::opencl::{Error, Kernel, Range, Session};
use functions::Arity;

/// Opens the CPU of the linked-in Cruller.
pub fn session() -> Result<Session, Error> {
    // SAFETY: This is that very function, and its platform is static.
    let platform = unsafe { Platform::listed_by(cruller::clIcdGetPlatformIDsKHR, None) }?;
    Session::new(platform.device(None)?)
}

/// The largest error that was seen, and where.
#[derive(Clone, Copy, Debug, Default)]
pub struct Worst {
    pub ulps: f64,
    pub arguments: (f64, f64),
    pub result: f64,
}

impl Worst {
    pub fn max(self, other: Worst) -> Worst {
        if other.ulps > self.ulps { other } else { self }
    }
}

/// One function, built for one format.
pub struct Subject<'a> {
    session: &'a Session,
    function: &'a Function,
    format: Format,
    kernel: Kernel,
}

impl<'a> Subject<'a> {
    pub fn new(
        session: &'a Session,
        function: &'a Function,
        format: Format,
    ) -> Result<Self, Error> {
        let name = function.name;
        let real = format.name();
        let rest = match function.arity {
            Arity::One => String::new(),
            Arity::Two => format!(", ({real})in[i].y"),
            Arity::WithInteger => ", (int)in[i].y".into(),
        };
        let source = format!(
            "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
             kernel void apply(global const double2 *in, global double *out) {{
                 size_t i = get_global_id(0);
                 out[i] = {name}(({real})in[i].x{rest});
             }}"
        );
        let kernel = session.build_source(source.as_bytes(), "")?.kernel("apply")?;
        Ok(Subject { session, function, format, kernel })
    }

    /// Runs the function on arguments that the format holds exactly.
    pub fn measure(&self, arguments: &[(f64, f64)]) -> Result<Worst, Error> {
        let bytes: Vec<_> =
            arguments.iter().map(|a| [a.0.to_ne_bytes(), a.1.to_ne_bytes()]).collect();
        let bytes = bytes.as_flattened().as_flattened();
        let input = self.session.buffer(bytes)?;
        let output = self.session.buffer(&bytes[bytes.len() / 2..])?;
        self.kernel.set_memory(0, &input)?;
        self.kernel.set_memory(1, &output)?;
        self.session.launch(&self.kernel, &Range::line(arguments.len()))?;
        let results = self.session.read(&output)?;
        let mut numbers = precise::Numbers::new();
        let judge = |(&(x, y), result): (&(f64, f64), &[u8; 8])| {
            let result = f64::from_ne_bytes(*result);
            let near = (self.function.near)(x, y);
            // A double is precise enough to judge the narrower formats, and all special values.
            let is_ordinary =
                [x, y, near, result].iter().all(|v| v.is_finite()) && x != 0.0 && near != 0.0;
            let ulps = match self.function.precise {
                Some(exact) if self.format == Format::Double && is_ordinary => {
                    numbers.ulps(result, exact, x, y, self.format.ulp(near))
                }
                _ => self.format.error(result, near),
            };
            Worst { ulps, arguments: (x, y), result }
        };
        Ok(arguments
            .iter()
            .zip(results.as_chunks().0)
            .map(judge)
            .fold(Worst::default(), Worst::max))
    }

    /// Measures the special values, and `count` random arguments that depend on the seed alone.
    pub fn sample(&self, count: usize, seed: u64) -> Result<Worst, Error> {
        let format = self.format;
        let mut random = fastrand::Rng::with_seed(seed);
        let edges = format.edges();
        let seconds = match self.function.arity {
            Arity::One => vec![0.0],
            Arity::Two => edges.clone(),
            Arity::WithInteger => [0, 1, -1, 2, -2, 3, -3, 77, 0x1234_5679, i32::MAX, i32::MIN]
                .map(f64::from)
                .to_vec(),
        };
        let mut arguments: Vec<_> =
            edges.iter().flat_map(|&x| seconds.iter().map(move |&y| (x, y))).collect();
        arguments.extend((0..count).map(|_| {
            let x = format.draw(&mut random);
            // Half of the second arguments spread the power x^y over the whole range.
            let spread = format.draw_exponent(&mut random) / x.abs().log2();
            let y = if random.bool() { format.round(spread) } else { format.draw(&mut random) };
            match self.function.arity {
                Arity::One => (x, 0.0),
                Arity::Two => (x, y),
                Arity::WithInteger => (x, f64::from(y as i32)),
            }
        }));
        self.measure(&arguments)
    }
}
