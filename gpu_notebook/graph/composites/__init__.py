"""Composite primitives."""
