"""The folder of a device that the package does not have."""
