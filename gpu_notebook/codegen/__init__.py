"""The loop IR, and a printer for each language that devices compile."""
