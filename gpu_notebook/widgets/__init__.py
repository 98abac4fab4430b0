"""Live views for notebooks: the checklist, the graph and the loss curve."""
