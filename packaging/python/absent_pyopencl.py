"""Keeps Cruller's file in `pyopencl/.libs` from passing for PyOpenCL.

A folder with no `__init__.py` can be imported, unless a module of its name lies beside it. Python
prefers a real PyOpenCL in this folder to both, and one in another folder is looked for here.
"""

import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path

elsewhere = [folder for folder in sys.path if not Path(folder, "pyopencl.py").exists()]
spec = PathFinder.find_spec("pyopencl", elsewhere)
if spec is None or spec.loader is None:
    raise ModuleNotFoundError("No module named 'pyopencl'", name="pyopencl")
sys.modules["pyopencl"] = module_from_spec(spec)
spec.loader.exec_module(sys.modules["pyopencl"])
