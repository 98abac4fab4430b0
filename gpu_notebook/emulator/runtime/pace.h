// How long each kernel's blocks have lately taken, which tells whether other cores would help.

// About what it costs to wake another core, and to move a small launch's data to its cache.
constexpr u64 BRIEF_NANOSECONDS = 20'000;

class Pace {
  static constexpr u64 KERNELS = 61;  // A prime, since their addresses differ by whole pages.
  static constexpr u64 DOUBT = 4, RETRY_EVERY = 16;
  u64 entry, doubts;
  double block_nanoseconds;

 public:
  static Pace& of(const Launch& launch) {
    static Pace paces[KERNELS];
    return paces[launch.entry % KERNELS];
  }

  // Several cores take longer in all than one, so a launch that is nearly brief gets a try too.
  bool tries_one_core(const Launch& launch, u64 blocks) {
    if (entry != launch.entry) return false;
    const double expected = block_nanoseconds * double(blocks);
    if (expected < BRIEF_NANOSECONDS) return true;
    if (expected > DOUBT * BRIEF_NANOSECONDS || ++doubts % RETRY_EVERY) return false;
    return block_nanoseconds = 0, true;
  }

  // It forgets a long launch by halves, since long and brief ones may alternate.
  void note(const Launch& launch, u64 blocks, u64 nanoseconds) {
    const double earlier = entry == launch.entry ? block_nanoseconds / 2 : 0;
    entry = launch.entry, block_nanoseconds = larger(double(nanoseconds) / double(blocks), earlier);
  }
};
