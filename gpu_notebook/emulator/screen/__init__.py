"""The quick pass of a checked launch, which finds it clean or leaves it to the checker."""
