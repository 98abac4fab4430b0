static uint next(uint* state) {
  *state ^= *state << 13;
  *state ^= *state >> 17;
  return *state ^= *state << 5;
}

kernel void throw_darts(global ulong* hits, int darts) {
  uint state = (uint)get_global_id(0) * 2654435761u | 1u;
  ulong inside = 0;
  while (darts--) {
    ulong x = next(&state) >> 16;
    ulong y = next(&state) >> 16;
    inside += x * x + y * y < (1ul << 32);
  }
  atom_add(hits, inside);
}
