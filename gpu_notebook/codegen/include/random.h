// SplitMix64's output function.
INLINE u64 scramble(u64 z) {
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return z ^ z >> 31;
}
template <class U> INLINE U op_random(i64 key, i64 index) {
  const u64 z = scramble(scramble(key) + index * 0x9e3779b97f4a7c15);
  if constexpr (sizeof(U) == 4) return U(int(z >> 40)) * 0x1p-24f;
  else return U(i64(z >> 11)) * 0x1p-53;
}
