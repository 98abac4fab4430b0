"""How a tuned build puts a launch's threads in the lanes of vectors."""
