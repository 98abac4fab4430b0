"""PyCUDA's interface, computed on the CPU."""

VERSION = (2026, 1)
VERSION_STATUS = ""
VERSION_TEXT = "2026.1"
