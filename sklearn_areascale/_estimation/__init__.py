"""Holds no code. Importing it makes the modules that 0.2.0's stored models name importable."""

import sys
from importlib import import_module

from .._base.stored import MOVED_MODULES

for old, new in MOVED_MODULES.items():
    sys.modules[f"sklearn_areascale.{old}"] = import_module(f"sklearn_areascale.{new}")
