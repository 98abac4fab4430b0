// A notebook and its worker signal each other through the mailbox, spinning for a moment first.
// One that gives up marks itself asleep, and is woken through their socket.

constexpr u64 WORKER_SPIN_MICROSECONDS = 200, NOTEBOOK_SPIN_MICROSECONDS = 60;

// Waits for a signal and clears it, or gives ASLEEP. With no core to spare, spinning only keeps
// the other side from running. So once it has failed several times, it is seldom tried.
static u32 receive(u32& place, u64 microseconds) {
  static u32 misses;
  auto has_come = [&] { return load(place) != Signal::NONE; };
  if (!has_come()) {
    const u32 missed = load(misses);
    const bool tries = missed < 8 || missed % 32 == 0;
    store(misses, tries && spin(microseconds, has_come) ? 0 : missed + 1);
  }
  if (replace(place, Signal::NONE, Signal::ASLEEP)) return Signal::ASLEEP;
  return exchange(place, Signal::NONE);
}

// Whether the receiver must be woken.
static bool send(u32& place, u32 signal) { return exchange(place, signal) == Signal::ASLEEP; }

EXPORT bool gn_request(Mailbox& mailbox, u32 signal) { return send(mailbox.request, signal); }

EXPORT u32 gn_reply(Mailbox& mailbox) { return receive(mailbox.reply, NOTEBOOK_SPIN_MICROSECONDS); }
