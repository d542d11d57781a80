#!/usr/bin/env python3
"""Draw each row's speed-up over the fastest rival, from files of `compare.py --json`."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt

BEST = "best other"


def speed_ups(path: Path) -> dict[str, float]:
    """The ratio of each row of the file's main table."""
    table = next(iter(json.loads(path.read_text())["tables"].values()))
    return {name: row["ratios"][BEST] for name, row in table["rows"].items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+", metavar="JSON")
    parser.add_argument("--output", type=Path, required=True, help="an .svg or .png file")
    options = parser.parse_args()
    ratios = {name: ratio for path in options.results for name, ratio in speed_ups(path).items()}
    names = sorted(ratios, key=ratios.__getitem__, reverse=True)

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9})
    figure, axes = plt.subplots(figsize=(9, 3.4), layout="constrained")
    # Bars start at 1, so that one which points down is a loss.
    bars = axes.bar(names, [ratios[name] - 1 for name in names], bottom=1, color="#b5651d")
    axes.bar_label(bars, [f"{ratios[name]:.1f}" for name in names], padding=2)
    axes.axhline(1, color="black", linewidth=0.8)
    axes.set_yscale("log", base=2)
    axes.set_ylim(min(0.8, *ratios.values()) / 1.2, 1.5 * max(ratios.values()))
    axes.yaxis.set_major_formatter("{x:g}×")
    axes.set_xticks(range(len(names)), names, rotation=45, horizontalalignment="right")
    axes.set_title("Speed against the faster of Intel's CPU runtime and PoCL", loc="left")
    axes.margins(x=0.01)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(options.output, metadata={"Date": None})


if __name__ == "__main__":
    main()
