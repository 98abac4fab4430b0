"""The emulated GPU as all of the Python stand-ins see it: memory, devices, streams and events."""
