"""Tapes: recording work on tensors, replaying it, and looking inside."""
