#!/usr/bin/env python3
"""Check Clang's built-in functions against Clang itself, on generated uses of them.

Each program is a list of expressions, on operands that are constants or are known only at run
time. It is run as C under Clang and then as a kernel, and both must give the same values.
Programs that fail stay in the output folder as files for `cruller test`.

Needs clang-22. Exit status: 0 if every program agreed, 1 if not, 2 for bad usage.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from random import Random

WIDTHS = {"char": 8, "short": 16, "int": 32, "long": 64}
INTEGERS = WIDTHS | {f"u{name}": bits for name, bits in WIDTHS.items()}
UNSIGNED = [f"u{name}" for name in WIDTHS]
REALS = ["0.0", "-0.0", "1.5", "-2.5", "0.5", "7.0", "1e-40", "1e-310", "__builtin_inf()"]
SPECIAL_REALS = [*REALS, "-__builtin_inf()", '__builtin_nan("")']
EXPRESSIONS = 150

C_PRELUDE = """
#include <stdio.h>
typedef unsigned char uchar; typedef unsigned short ushort;
typedef unsigned int uint; typedef unsigned long ulong;
""" + "".join(f"typedef {name} {name}4 __attribute__((ext_vector_type(4)));\n" for name in INTEGERS)


class Generator:
    """Makes expressions whose value fits a `ulong`. `zero` is a variable that holds 0."""

    def __init__(self, seed: int) -> None:
        self.random = Random(seed)
        self.pick = self.random.choice

    def integer(self, name: str, nonzero: bool = False) -> str:
        bits = INTEGERS[name]
        edge = self.pick([0, 1 << (bits - 1), 1 << (bits // 2)]) + self.pick([-1, 0, 1])
        value = self.pick([edge, self.random.getrandbits(bits)]) % (1 << bits) or int(nonzero)
        return f"({name})({value}ul{self.pick(['', ' + zero'])})"

    def vector(self, name: str) -> str:
        return f"({name}4){{{', '.join(self.integer(name) for _ in range(4))}}}"

    def count(self) -> str:
        stem = self.pick(["clz", "ctz", "popcount", "parity", "ffs", "clrsb"])
        suffix, name = self.pick([("", "uint"), ("l", "ulong"), ("ll", "ulong")])
        return f"__builtin_{stem}{suffix}({self.integer(name, stem in ('clz', 'ctz'))})"

    def generic_count(self) -> str:
        operand = self.integer(self.pick(UNSIGNED))
        form = self.pick(["clzg({}, 99)", "ctzg({}, 99)", "popcountg({})", "bswapg({})"])
        return "__builtin_" + form.format(operand)

    def permutation(self) -> str:
        name = self.pick(UNSIGNED)
        stem = self.pick(["bitreverse", "rotateleft", "rotateright"])
        count = f", {self.integer(name)}" if stem.startswith("rotate") else ""
        return f"__builtin_{stem}{INTEGERS[name]}({self.integer(name)}{count})"

    def overflow(self) -> str:
        a, b, result = (self.pick(list(INTEGERS)) for _ in range(3))
        op = self.pick(["add", "sub", "mul"])
        if self.random.random() < 0.3:
            sign, suffix = self.pick(["s", "u"]), self.pick(["", "l"])
            op, result = sign + op + suffix, sign.strip("s") + ("long" if suffix else "int")
        call = f"__builtin_{op}_overflow({self.integer(a)}, {self.integer(b)}, &r)"
        return f"({{ {result} r; int wraps = {call}; (ulong)r * 3 + wraps; }})"

    def carry(self) -> str:
        suffix, name = self.pick(list(zip(["b", "s", "", "l"], UNSIGNED, strict=True)))
        operands = f"{self.integer(name)}, {self.integer(name)}, {self.pick('01')}"
        call = f"__builtin_{self.pick(['addc', 'subc'])}{suffix}({operands}, &carry)"
        return f"({{ {name} carry; ulong r = {call}; r * 3 + carry; }})"

    def elementwise(self) -> str:
        name = self.pick(list(INTEGERS))
        arities = {"max": 2, "min": 2, "add_sat": 2, "sub_sat": 2, "popcount": 1, "bitreverse": 1}
        stem, arity = self.pick([*arities.items(), ("fshl", 3), ("fshr", 3), ("clzg", 2)])
        operands = ", ".join(self.vector(name) for _ in range(arity))
        return f"__builtin_elementwise_{stem}({operands}).{self.pick('xyzw')}"

    def reduction(self) -> str:
        name, other = (self.pick(list(INTEGERS)) for _ in range(2))
        indices = ", ".join(self.pick("01234567") for _ in range(4))
        mixed = f"__builtin_shufflevector({self.vector(name)}, {self.vector(name)}, {indices})"
        stem = self.pick(["add", "mul", "and", "or", "xor", "max", "min"])
        return f"__builtin_reduce_{stem}(__builtin_convertvector({mixed}, {other}4))"

    def classification(self) -> str:
        x = f"({self.pick(['float', 'double'])})({self.pick(SPECIAL_REALS)})"
        tests = ["isnan", "isinf", "isfinite", "isnormal", "issubnormal", "iszero", "signbit"]
        forms = [f"!!__builtin_{test}({x})" for test in tests]
        forms += [f"__builtin_isinf_sign({x})", f"__builtin_fpclassify(1, 2, 3, 4, 5, {x})"]
        return self.pick(forms + 3 * [f"__builtin_isfpclass({x}, {self.random.getrandbits(10)})"])

    def exact_math(self) -> str:
        suffix, name, bits = self.pick([("f", "float", "uint"), ("", "double", "ulong")])
        stems = ["fabs", "floor", "ceil", "trunc", "round", "rint", "nearbyint", "copysign"]
        stem = self.pick(stems)
        operands = ", ".join(self.pick(REALS) for _ in range(2 if stem == "copysign" else 1))
        return f"__builtin_bit_cast({bits}, ({name})__builtin_{stem}{suffix}({operands}))"

    def expression(self) -> str:
        kinds: list[Callable[[], str]] = [
            *(self.count, self.generic_count, self.permutation, self.overflow, self.overflow),
            *(self.carry, self.elementwise, self.reduction, self.classification, self.exact_math),
        ]
        return self.pick(kinds)()


def agrees(seed: int, cruller: Path, out: Path, scratch: Path) -> bool:
    generator = Generator(seed)
    body = "".join(f"    out[{i}] = {generator.expression()};\n" for i in range(EXPRESSIONS))
    (scratch / "native.c").write_text(
        f"{C_PRELUDE}int main(void) {{\n    volatile int zero = 0; ulong out[{EXPRESSIONS}];\n"
        f'{body}    for (int i = 0; i < {EXPRESSIONS}; i++) printf("%lu ", out[i]);\n}}\n'
    )
    subprocess.run(["clang-22", "-w", "-fsigned-char", "native.c", "-lm"], cwd=scratch, check=True)
    expected = subprocess.check_output(["./a.out"], cwd=scratch, text=True)
    test = out / f"builtins-{seed}.cl"
    test.write_text(
        "/*!\n[config]\nrequire_device_extensions: cl_khr_fp64\n\n[test]\nkernel_name: builtins\n"
        f"arg_in: 0 int 0\narg_out: 1 buffer ulong[{EXPRESSIONS}] {expected}\n!*/\n"
        f"kernel void builtins(int zero, global ulong *out) {{\n{body}}}\n"
    )
    if subprocess.run([cruller, "test", test], capture_output=True, check=False).returncode != 0:
        print(f"seed {seed} fails: {test}", flush=True)
        return False
    test.unlink()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cruller", type=Path, help="the cruller command")
    parser.add_argument("--from", dest="first", type=int, default=1, help="the first seed")
    parser.add_argument("--count", type=int, default=20, help="the number of programs")
    parser.add_argument("--out", type=Path, default=Path("target/builtins"), help="for failures")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="builtins-") as scratch:
        seeds = range(args.first, args.first + args.count)
        passed = sum(agrees(seed, args.cruller, args.out, Path(scratch)) for seed in seeds)
    print(f"{passed} of {args.count} programs from seed {args.first} agree with Clang")
    return 0 if passed == args.count else 1


if __name__ == "__main__":
    sys.exit(main())
