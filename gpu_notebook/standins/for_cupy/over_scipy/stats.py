"""`cupyx.scipy.stats`, which has no distributions."""

from __future__ import annotations

import scipy.stats

from gpu_notebook.standins.for_cupy.over_scipy.tables import Table

table = Table(scipy.stats)
table.functions("boxcox_llf", "data", "lmb, data")
table.functions("entropy", "pk qk", "pk, qk=None, base=None, axis=0")
table.functions("trim_mean", "a", "a, proportiontocut, axis=0")
table.functions("zmap zscore", "a scores compare")
