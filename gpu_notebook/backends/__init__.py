"""The device interface, and a folder per device."""
