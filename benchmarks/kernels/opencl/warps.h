// PoCL 3.1 lets blocks share a local array that is passed to a static function, so none is static.

// What CUDA does by shuffles and votes goes through local memory, with an element for each thread.
// The whole block must call these. `width` threads in a row form a group, and each gets its total.
#define GROUP_TOTAL(name, Type)                          \
  Type name(Type v, local Type* part, int width) {       \
    int t = get_local_id(0), lane = t & (width - 1);     \
    part[t] = v;                                         \
    barrier(CLK_LOCAL_MEM_FENCE);                        \
    for (int reach = width / 2; reach > 0; reach /= 2) { \
      if (lane < reach) part[t] += part[t + reach];      \
      barrier(CLK_LOCAL_MEM_FENCE);                      \
    }                                                    \
    return part[t - lane];                               \
  }

GROUP_TOTAL(int_total, int)
GROUP_TOTAL(float_total, float)

// An inclusive scan of each warp, which also stays in `part`.
int warp_scan(int v, local int* part) {
  int t = get_local_id(0);
  part[t] = v;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int reach = 1; reach < 32; reach *= 2) {
    if ((t & 31) >= reach) v += part[t - reach];
    barrier(CLK_LOCAL_MEM_FENCE);
    part[t] = v;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  return v;
}
