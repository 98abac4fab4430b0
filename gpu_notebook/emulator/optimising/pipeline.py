"""The order of the passes for a tuned build."""

PASSES = ()
