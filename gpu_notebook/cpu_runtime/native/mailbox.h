// A notebook and its worker signal each other through the mailbox, spinning for a moment first.
// One that gives up marks itself asleep, and is woken through their socket.

// A spin saves the wake through the socket, but takes a core from others. The worker's must span
// the Python between two launches, and the notebook's only a short kernel.
constexpr u64 WORKER_SPIN_MICROSECONDS = 200, NOTEBOOK_SPIN_MICROSECONDS = 60;

// Waits for a signal and clears it, or gives ASLEEP. With no core to spare, spinning only keeps
// the other side from running, which made a launch on a busy machine three times as slow.
static u32 receive(u32& place, u64 microseconds) {
  constexpr u32 MAX_MISSES = 8, RETRY_EVERY = 32;
  static u32 misses;
  auto has_come = [&] { return load(place) != Signal::NONE; };
  if (!has_come()) {
    const u32 missed = load(misses);
    const bool tries = missed < MAX_MISSES || missed % RETRY_EVERY == 0;
    store(misses, tries && spin(microseconds, has_come) ? 0 : missed + 1);
  }
  if (replace(place, Signal::NONE, Signal::ASLEEP)) return Signal::ASLEEP;
  return exchange(place, Signal::NONE);
}

// Whether the receiver must be woken.
static bool send(u32& place, u32 signal) { return exchange(place, signal) == Signal::ASLEEP; }

EXPORT bool gn_request(Mailbox& mailbox, u32 signal) { return send(mailbox.request, signal); }

EXPORT u32 gn_reply(Mailbox& mailbox) { return receive(mailbox.reply, NOTEBOOK_SPIN_MICROSECONDS); }
