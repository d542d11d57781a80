"""Awkward source text."""

from __future__ import annotations

import os
from pathlib import Path

from .opencl import (
    Cl,
    ClError,
)
from .support import (
    INPUT,
    Wrong,
    added,
    refused_or_right,
    require,
    scenario,
    source,
    step,
    still_works,
)


@scenario()
def source_encodings() -> None:
    """A BOM, CRLF line ends, non-UTF-8 comments and split tokens all build and run."""
    cl = Cl()
    plain = source("p[i] += STEP; // done", "#define STEP \\\n 7u").encode()
    cut = plain.index(b"get_global_id") + 5
    variants = {
        "byte order mark": [b"\xef\xbb\xbf" + plain],
        "CRLF": [plain.replace(b"\n", b"\r\n")],
        "Latin-1 comments": [b"/* caf\xe9 \xff\xfe */ // gr\xf6\xdfe\n" + plain],
        "comment without final newline": [plain + b"// end"],
        "name split over two strings": [plain[:cut], plain[cut:]],
    }
    for name, parts in variants.items():
        step(name)
        try:
            require(cl.run(cl.build(*parts), INPUT) == added(7), f"{name}: wrong result")
        except ClError as error:
            raise Wrong(f"{name}: {error}") from None


@scenario()
def deep_parentheses() -> str:
    """100,000 nested parentheses give a build error or the right result."""
    nested = "(" * 100_000 + "7u" + ")" * 100_000
    return refused_or_right(Cl(), source(f"p[i] += {nested};"), added(7))


@scenario()
def deep_blocks() -> str:
    """100,000 nested blocks give a build error or the right result."""
    nested = "{" * 100_000 + "p[i] += 7u;" + "}" * 100_000
    return refused_or_right(Cl(), source(nested), added(7))


@scenario()
def long_expression() -> str:
    """A flat sum of 100,000 terms gives a build error or the right result."""
    terms = " + ".join(["x"] * 100_000)
    expected = [x * 100_000 for x in INPUT]
    return refused_or_right(Cl(), source(f"uint x = p[i]; p[i] = {terms};"), expected)


@scenario()
def exponential_macro() -> str:
    """A macro that doubles 40 times gives a build error, in bounded time and memory."""
    macros = ["#define M0 p[i] += 1u;"]
    macros += [f"#define M{n + 1} M{n} M{n}" for n in range(40)]
    return refused_or_right(Cl(), source("M40", "\n".join(macros)), INPUT)


@scenario()
def self_include() -> str:
    """A header that includes itself gives a build error."""
    Path("again.h").write_text('#include "again.h"\n')
    text = source("p[i] += 7u;", '#include "again.h"')
    return refused_or_right(Cl(), text, None, options=f"-I {Path.cwd()}")


@scenario()
def recursion() -> str:
    """Recursion, which OpenCL C forbids, gives an error or the right result."""
    text = "uint f(uint n) { return n < 2 ? 1 : f(n - 1) + f(n - 2) * (uint)get_local_size(1); }"
    expected = [1, 1, 2, 3, 5, 8, 13, 21]
    return refused_or_right(Cl(), source("p[i] = f(p[i]);", text), expected)


@scenario(seconds=180)
def long_kernel() -> str:
    """A 50,000-line kernel is right and costs at most 20 times a 5,000-line one."""
    cl = Cl()
    still_works(cl)
    costs: list[float] = []
    for count in (5_000, 50_000):
        step(f"{count} lines" + "".join(f", after {cost:.1f} s for 5000" for cost in costs))
        steps = [(2 * n + 3, n % 13 + 1) for n in range(count)]
        lines = "\n".join(f"x = x * {factor}u + (x >> {shift});" for factor, shift in steps)
        expected = INPUT
        for factor, shift in steps:
            expected = [(x * factor + (x >> shift)) & 0xFFFFFFFF for x in expected]
        start = sum(os.times()[:4])  # processor time, so other load matters little
        result = cl.run(cl.build(source(f"uint x = p[i];\n{lines}\np[i] = x;")), INPUT)
        costs.append(sum(os.times()[:4]) - start)
        require(result == expected, f"wrong result with {count} lines")
    remark = f"{costs[0]:.1f} s for 5,000 lines, {costs[1]:.1f} s for 50,000"
    require(costs[1] <= max(20 * costs[0], 2.0), remark)
    return remark
