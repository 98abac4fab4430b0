"""A module for each subject. `by_device.py` lists the suites in them."""
