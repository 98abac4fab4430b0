"""The pass with which a checked build follows the values that nothing has set."""
