"""Training a model on data that stays on the device."""
