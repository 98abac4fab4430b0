"""The `cuda` device."""
