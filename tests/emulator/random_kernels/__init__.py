"""Seeded, race-free kernels with random control flow, and a per-thread model of what they compute.

The model gives every operation a meaning, and notes the ones that went outside what C++ defines.
Only those are printed with a guard, so the compiler sees mostly plain signed arithmetic and bare
indices, yet no kernel has undefined behaviour.
"""
