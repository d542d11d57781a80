"""The scenarios that robustness.py runs, by name."""

from . import demands, extents, lifetimes, mistakes, process, sources
from .support import Scenario

SCENARIOS = {
    name: value
    for module in (sources, demands, mistakes, extents, lifetimes, process)
    for name, value in vars(module).items()
    if isinstance(value, Scenario)
}
