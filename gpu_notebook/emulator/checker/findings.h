// What the checker has found in a launch.

static Checks& checks_of(Context& context) { return mailbox_of(context).checks; }

// Keeps the first of each kind at each site. Warnings leave room for errors.
static void note(Context& context, Finding finding, bool stops = false) {
  Checks& checks = checks_of(context);
  finding.block = context.block_number;
  // A trial goes on, since the launch that follows may have another race.
  stops &= !(finding.trouble == Trouble::RACE && mailbox_of(context).launch.is_trial);
  context.failed |= stops;
  for (u32 i = 0; i < checks.count && !stops; i++) {
    const Finding& old = checks.findings[i];
    if (old.trouble == finding.trouble && old.site == finding.site &&
        (old.trouble < Trouble::EXITED || old.other_site == finding.other_site)) return;
  }
  const bool is_warning = finding.trouble >= Trouble::SAME_VALUE;
  const u32 room = is_warning ? MAX_FINDINGS * 3 / 4 : stops ? MAX_FINDINGS : MAX_FINDINGS - 1;
  if (checks.count < room) checks.findings[checks.count++] = finding;
}

// One access by the running thread, within the bounds of a region.
struct Access {
  Context& context;
  const Order& order;
  const Site& site;
  const u32 region;
  const u64 base, offset;

  // Whether the launch may go on.
  bool report(u32 trouble, bool stops, Stamp other = {}) const {
    note(context, {trouble, site.index, context.first, other.site, other.thread, region, offset,
                   site.alignment, 0, order.block_of(other)}, stops);
    return !context.failed;
  }

  // What the array holds there, as the kernel sees it.
  template <class T> T peek(u64 at) const { return seen_at<T>(context, region, at); }
};
