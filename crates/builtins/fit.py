#!/usr/bin/env python3
"""Derives the constants and polynomials of the math library: fit.py > cl/math/fits.h

Each polynomial has the least degree whose weighted error, with coefficients rounded to the
type, is within its budget. Errors count in units of 2^-24 for float and 2^-53 for double, so a
relative error of one unit is at most one ULP. Needs mpmath.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from mpmath import mp

mp.prec = 200
Real = Any
Curve = Callable[[Real], Real]
FLOAT, DOUBLE = 24, 53
GRID_POINTS = 300
MOST_TERMS = 26


@dataclass
class Fit:
    """Asks for a polynomial p such that weight * |p - target| stays within the budget."""

    target: Curve
    weight: Curve
    low: Real
    high: Real
    budget: float


def rounded(value: Real, bits: int, mode: str = "n") -> Real:
    return mp.fadd(value, 0, prec=bits, rounding=mode)


def literal(value: Real, bits: int) -> str:
    digits, exponent = float(rounded(value, bits)).hex().split("p")
    return f"{digits.rstrip('0').rstrip('.')}p{exponent}{'f' if bits == FLOAT else ''}"


Sample = tuple[Real, Real, Real]


def errors(samples: list[Sample], terms: list[Real]) -> list[Real]:
    return [w * (mp.polyval(terms[::-1], x) - y) for x, y, w in samples]


def remez(samples: list[Sample], fixed: list[Real], count: int, rounds: int) -> list[Real]:
    """The best `count` coefficients that start with `fixed`, by exchange on the samples."""
    powers = range(len(fixed), count)
    size = len(powers) + 1
    # The start is off centre, away from zero, where many weights vanish.
    points = [(4 * i + 1) * len(samples) // (4 * size) for i in range(size)]

    def side(x: Real) -> int:
        # Dividing out an odd power of x restores the alternation of the error.
        return -1 if x < 0 and len(fixed) % 2 else 1

    for _ in range(rounds):
        chosen = [samples[i] for i in points]
        rows = [
            [x**k for k in powers] + [(-1) ** i * side(x) / w] for i, (x, _, w) in enumerate(chosen)
        ]
        rest = [y - sum(c * x**k for k, c in enumerate(fixed)) for x, y, _ in chosen]
        terms = fixed + list(mp.lu_solve(rows, rest))[:-1]
        error = [e * side(s[0]) for e, s in zip(errors(samples, terms), samples, strict=True)]
        peaks = [0]
        for i, e in enumerate(error):
            if (e > 0) != (error[peaks[-1]] > 0):
                peaks.append(i)
            elif abs(e) > abs(error[peaks[-1]]):
                peaks[-1] = i
        while len(peaks) > size:
            peaks.pop(0 if abs(error[peaks[0]]) < abs(error[peaks[-1]]) else -1)
        if len(peaks) < size or peaks == points:
            break
        points = peaks
    return terms


def solve(fit: Fit, bits: int) -> tuple[list[Real], Real]:
    """The shortest list of coefficients within the budget, and its error."""
    middle, radius = (mp.mpf(fit.high) + fit.low) / 2, (mp.mpf(fit.high) - fit.low) / 2
    grid = [middle - radius * mp.cospi(mp.mpf(i + 0.5) / GRID_POINTS) for i in range(GRID_POINTS)]
    samples = [(x, fit.target(x), abs(fit.weight(x)) * 2**bits) for x in grid]

    def worst(terms: list[Real]) -> Real:
        return max(map(abs, errors(samples, terms)))

    for count in range(2, MOST_TERMS + 1):
        if worst(remez(samples, [], count, 1)) > 8 * fit.budget:
            continue
        # Later coefficients can often make up for the rounding of earlier ones.
        tries = [remez(samples, [], count, 5)]
        for done in range(1, min(count, 3)):
            tries.append(remez(samples, [rounded(c, bits) for c in tries[-1][:done]], count, 4))
        terms = min(([rounded(c, bits) for c in terms] for terms in tries), key=worst)
        if worst(terms) <= fit.budget:
            return terms, worst(terms)
    raise ValueError("no polynomial is within the budget")


def tail(function: Curve, head: Curve, factor: Curve, low: Real, high: Real, budget: float) -> Fit:
    """Fits p in function = head + factor * p, to a relative error."""
    return Fit(
        lambda x: (function(x) - head(x)) / factor(x),
        lambda x: factor(x) / function(x),
        low,
        high,
        budget,
    )


def relative(function: Curve, low: Real, high: Real, budget: float) -> Fit:
    return tail(function, lambda _: 0, lambda _: 1, low, high, budget)


def one_plus(function: Curve, low: Real, high: Real, budget: float) -> Fit:
    """Fits p in function = 1 + x p."""
    return tail(function, lambda _: 1, lambda x: x, low, high, budget)


def over_root(function: Curve) -> Curve:
    """An odd function divided by its argument, in terms of the argument's square."""
    return lambda z: function(mp.sqrt(z)) / mp.sqrt(z)


def fits(bits: int) -> Iterator[tuple[str, str, Fit]]:
    """The name of each polynomial p, the identity that defines it, and its request."""
    single = bits == FLOAT
    half = mp.mpf(0.5005)
    exp_reach, ten_reach = half * mp.ln2, half * mp.log10(2)
    low, high = mp.sqrt(0.5) - 1, mp.sqrt(2) - 1
    ratio = (high / (2 + high)) ** 2
    quarter_turn = (mp.pi / 4 * 1.01) ** 2

    def cos_of_root(z: Real) -> Real:
        return mp.cos(mp.sqrt(z))

    yield "EXP", "e^x = 1 + x p(x)", one_plus(mp.exp, -exp_reach, exp_reach, 1.7)
    # This also serves pow, from which people expect whole results to be exact.
    yield "EXP2", "2^x = 1 + x p(x)", one_plus(lambda x: 2**x, -half, half, 0.5)
    yield "EXP10", "10^x = 1 + x p(x)", one_plus(lambda x: 10**x, -ten_reach, ten_reach, 1)
    expm1 = tail(mp.expm1, lambda x: x, lambda x: x * x, -exp_reach, exp_reach, 0.4)
    yield "EXPM1", "e^x = 1 + x + x^2 p(x)", expm1
    yield "SINH", "sinh x = x + x^3 p(x^2)", one_plus(over_root(mp.sinh), 0, 1, 0.6)

    atanh = over_root(mp.atanh)
    log2 = over_root(lambda s: 2 * mp.atanh(s) / mp.ln2)
    if single:
        log = tail(mp.log1p, lambda x: x, lambda x: x * x, low, high, 0.6)
        yield "LOG", "log(1 + x) = x + x^2 p(x)", log
        wide = tail(log2, lambda _: 2 / mp.ln2, lambda z: z, 0, ratio, 0.02)
        yield "WIDE_LOG2", "2 atanh x / log 2 = 2 x / log 2 + x^3 p(x^2)", wide
    else:
        log = tail(lambda z: 2 * atanh(z), lambda _: 2, lambda z: z, 0, ratio, 0.3)
        yield "LOG", "2 atanh x = 2 x + x^3 p(x^2)", log
        wide = tail(log2, lambda z: (2 + 2 * z / 3) / mp.ln2, lambda z: z * z, 0, ratio, 0.001)
        yield "WIDE_LOG2", "2 atanh x / log 2 = (2 x + 2 x^3 / 3) / log 2 + x^5 p(x^2)", wide
    # One Newton step follows, which squares the error.
    root = relative(lambda x: 1 / mp.cbrt(1 + x), low, high, 2 ** (bits / 2 - 3))
    yield "INVERSE_CBRT", "1 / cbrt(1 + x) = p(x)", root

    yield "SIN", "sin x = x + x^3 p(x^2)", one_plus(over_root(mp.sin), 0, quarter_turn, 0.4)
    yield "COS", "cos x = 1 + x^2 p(x^2)", one_plus(cos_of_root, 0, quarter_turn, 0.8)
    tanpi = over_root(lambda x: mp.tan(mp.pi * x))
    tan = tail(tanpi, lambda _: mp.pi, lambda z: z, 0, 0.0625, 0.4)
    yield "TANPI", "tan(pi x) = pi x + x^3 p(x^2)", tan
    yield "ASIN", "asin x = x + x^3 p(x^2)", one_plus(over_root(mp.asin), 0, 0.25, 0.4)
    yield "ATAN", "atan x = x + x^3 p(x^2)", one_plus(over_root(mp.atan), 0, 1, 0.7)

    yield "ERF", "erf x = x p(x^2)", relative(over_root(mp.erf), 0, 1, 1.5)
    far = Fit(
        lambda x: mp.log(mp.erfc(1 + x), 2),
        lambda x: max(mp.erfc(1 + x), mp.mpf(2) ** (4 - bits)),
        0,
        3 if single else 5,
        2,
    )
    yield "ERF_FAR", "log2 erfc(1 + x) = p(x)", far
    pivot, end = (2, 10.5) if single else (4, 27.5)

    def scaled_erfc(u: Real) -> Real:
        x = pivot * (1 + u) / (1 - u)
        return mp.erfc(x) * mp.exp(x * x) * (x + pivot)

    erfc = relative(scaled_erfc, -1, (end - pivot) / (end + pivot), 2)
    yield "ERFC", f"erfc x = e^(-x^2) p((x - {pivot}) / (x + {pivot})) / (x + {pivot})", erfc
    near = one_plus(lambda x: mp.rgamma(1 + x), -0.5, 0.5, 0.5)
    yield "GAMMA", "1 / gamma(1 + x) = 1 + x p(x)", near
    stirling = relative(lambda t: mp.gamma(1 / t) * (mp.e * t) ** (1 / t) / mp.sqrt(t), 0, 0.125, 1)
    yield "STIRLING", "gamma x = (x / e)^x p(1 / x) / sqrt x", stirling

    if single:
        yield "NATIVE_EXP2", "2^x = 1 + x p(x)", one_plus(lambda x: 2**x, -half, half, 2)
        half_turn = (mp.pi / 2 * 1.001) ** 2
        yield "NATIVE_SIN", "sin x = x + x^3 p(x^2)", one_plus(over_root(mp.sin), 0, half_turn, 2)
        cos = Fit(lambda z: (cos_of_root(z) - 1) / z, lambda z: z, 0, half_turn, 2)
        yield "NATIVE_COS", "cos x = 1 + x^2 p(x^2)", cos
        log = relative(lambda x: mp.log(1 + x, 2) / x, low, high, 32)
        yield "NATIVE_LOG2", "log2(1 + x) = x p(x)", log


def constants() -> Iterator[tuple[str, Real, int, str]]:
    """Name, value, number of parts that sum to it, and rounding.

    Parts rounded down are all positive, so their products with a zero or an infinity agree
    in sign.
    """
    yield "PI", +mp.pi, 2, "n"
    yield "HALF_PI", mp.pi / 2, 3, "d"
    yield "TWO_OVER_PI", 2 / mp.pi, 1, "n"
    yield "LN2", +mp.ln2, 2, "n"
    yield "LOG2_E", 1 / mp.ln2, 2, "n"
    yield "LOG2_10", mp.log(10, 2), 1, "n"
    yield "LOG10_2", mp.log10(2), 2, "d"
    yield "LOG10_E", 1 / mp.ln10, 1, "n"
    yield "TWO_THIRDS_LOG2_E", 2 / (3 * mp.ln2), 2, "n"
    yield "SQRT_HALF", mp.sqrt(0.5), 1, "n"
    yield "CBRT_2", mp.cbrt(2), 1, "n"
    yield "RADIANS_PER_DEGREE", mp.pi / 180, 1, "n"
    yield "DEGREES_PER_RADIAN", 180 / mp.pi, 1, "n"


def rows(items: list[str], per_row: int) -> list[str]:
    return [", ".join(items[i : i + per_row]) for i in range(0, len(items), per_row)]


def main() -> None:
    print("// Constants and polynomials, written by fit.py. Errors are in ULPs at most.\n")
    for name, value, parts, mode in constants():
        left = {FLOAT: value, DOUBLE: value}
        for suffix in ["", "_LOW", "_LOWER"][:parts]:
            part = {bits: rounded(rest, bits, mode) for bits, rest in left.items()}
            left = {bits: rest - part[bits] for bits, rest in left.items()}
            both = ", ".join(literal(v, bits) for bits, v in part.items())
            print(f"#define {name}{suffix} BY_TYPE({both})")

    print("\n// The bits of 2 / pi, after one word of zeros.\n#define TWO_OVER_PI_WORDS \\")
    with mp.workprec(1500):
        words = [f"{int(mp.ldexp(2 / mp.pi, 64 * i)) % 2**64:#018x}ul" for i in range(20)]
    print("    " + ", \\\n    ".join(rows(words, 4)))

    print("\n#define HORNER2(x, a, b) __ir_fma(b, x, a)")
    for count in range(3, MOST_TERMS + 1):
        print(f"#define HORNER{count}(x, a, ...) __ir_fma(HORNER{count - 1}(x, __VA_ARGS__), x, a)")

    for bits, kind in [(FLOAT, "FLOAT"), (DOUBLE, "DOUBLE")]:
        for name, identity, fit in fits(bits):
            terms, error = solve(fit, bits)
            span = f"[{float(fit.low):.4g}, {float(fit.high):.4g}]"
            print(f"\n// {identity}; p on {span}; error {float(error):.3g}")
            print(f"#define {kind}_{name}(x) HORNER{len(terms)}(x, \\")
            print("    " + ", \\\n    ".join(rows([literal(c, bits) for c in terms], 3)) + ")")


if __name__ == "__main__":
    main()
