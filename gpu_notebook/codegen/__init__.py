"""The loop IR, its passes, and the printer that spells it in each device's language."""
