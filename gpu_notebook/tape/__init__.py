"""Tensors: arrays that live on a device."""
