"""The passes that make a Routine for the printer. `codegen/pipeline.py` runs them."""
