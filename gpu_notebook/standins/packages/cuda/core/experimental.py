"""Where these names were before version 0.5, and where courses still look for them."""

# ruff: noqa: F401, F403

from . import *
from . import __getattr__
