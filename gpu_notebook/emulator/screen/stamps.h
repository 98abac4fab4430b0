// What the screen remembers of an element, and whether a new access is sure not to race with that.
//
// A core numbers the lanes that it runs, afresh after each barrier and __syncwarp. So the number in
// a stamp tells how its access is ordered with those of the running gang. A stamp's low bits say
// which access others may make without any order, and how far away those others may be.

constexpr u32 ROW = 16;
typedef u32 Row __attribute__((ext_vector_type(ROW), aligned(4)));

namespace Reach { constexpr u32 THREAD = 0, WARP = 1, BLOCK = 2, GRID = 3, BITS = 3; }
// An access. The first two may be shared, and a stamp's third bit tells them apart.
using Touch = u32;
constexpr Touch READ = 0, ATOMIC = 4, WRITE = 8;
constexpr u32 NUMBER_SHIFT = 3, NUMBERS = 1u << (32 - NUMBER_SHIFT);
constexpr u32 MANY_BLOCKS = 1, FIRST_NUMBER = 2;  // A stamp of 0 is for no access.

// Nothing but a race changes it.
constexpr u32 settled(Touch touch) { return MANY_BLOCKS << NUMBER_SHIFT | touch | Reach::GRID; }
static bool was_changed(u32 stamp) {
  return stamp && stamp % (1 << NUMBER_SHIFT) != (READ | Reach::GRID);
}

struct Numbering {
  static constexpr u32 NO_GANG = ~0u;

  // The first numbers of the running block, since its last barrier, of the running gang, and since
  // that gang's last __syncwarp. Lane l has `step + l`, and `next - 1` stands for several lanes.
  u32 block, phase, gang, step, next;
  u32 end, lanes;
  // The first thread of the gang. Only one that touches memory gets numbers. A lane that runs alone,
  // in a call, counts as a new gang, and so does its own afterwards. That only adds doubts.
  u32 owner;

  void begin_block() { block = next, pass_barrier(); }
  void pass_barrier() { phase = next, owner = NO_GANG; }

  // These two give false once the numbers have run out.
  bool sync_warp(u32 first) {
    if (owner == first) step = next, next += lanes + 1;
    return next < end;
  }

  bool enter(u32 first) {
    if (owner == first) return true;
    owner = first, gang = next;
    return sync_warp(first);
  }

  template <class T> auto is_elsewhere(T stamp) const {
    return (stamp >> NUMBER_SHIFT) - block >= next - block;
  }

  // The stamp after an access by the lane `own`, or 0 if that may race. T is one stamp or a row.
  // In shared memory other blocks have left nothing, and so only a write may come first.
  template <Touch TOUCH, bool IS_SHARED, class T>
  [[gnu::always_inline]] T after(T old, T own) const {
    const T number = old >> NUMBER_SHIFT, stamp = own << NUMBER_SHIFT, race = 0;
    const auto is_elsewhere = this->is_elsewhere(old);
    const auto is_own = number == own && own != next - 1;
    if constexpr (TOUCH == WRITE) {
      const auto is_ordered = number < phase || (number >= gang && number < step) || is_own;
      const T first = IS_SHARED ? stamp : (old == 0 ? stamp : race);
      return is_elsewhere ? first : is_ordered ? stamp : race;
    } else {
      const T reach = (old & ATOMIC) == TOUCH ? old & Reach::BITS : T(Reach::THREAD);
      auto at_least = [&](u32 least) { return stamp | TOUCH | (reach < least ? T(least) : reach); };
      const T again = reach == Reach::GRID ? T(settled(TOUCH)) : race;
      const T first = IS_SHARED ? race : (old == 0 ? at_least(Reach::GRID) : again);
      const T together = (next - 1) << NUMBER_SHIFT | TOUCH | reach;
      const auto is_private = reach == Reach::THREAD;
      return is_elsewhere     ? first
             : number < phase ? at_least(Reach::BLOCK)
             : number < gang  ? (reach >= Reach::BLOCK ? old : race)
             : number < step  ? at_least(Reach::WARP)
             : is_own         ? (is_private ? stamp : old)
                              : (is_private ? race : together);
    }
  }
};
