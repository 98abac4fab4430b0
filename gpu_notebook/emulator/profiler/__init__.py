"""The probes that make a kernel count its requests, branches and FLOPs."""
