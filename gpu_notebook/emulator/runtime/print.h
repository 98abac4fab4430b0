// A kernel's printf. Every pointer that it follows is checked.

struct Printer {
  static constexpr u32 MAX_BYTES = PRINTF_BYTES + 2;  // One too many shows a loss; then a zero.

  Context& context;
  u32 site, lane;
  u64 format, arguments;
  u32 used = 0, count = 0;
  char text[MAX_BYTES];

  Printer(Context& context, u32 site, u32 lane, u64 format, u64 arguments)
      : context(context), site(site), lane(lane), format(format), arguments(arguments) {}

  // Zero once anything was out of bounds, which ends every loop here.
  template <class T> T read(u64 address) {
    if (context.failed) return 0;
    if (find_region(context, address, sizeof(T))) return *(Unaligned<T>*)address;
    fail_search(context, site, lane, address);
    return 0;
  }

  template <class T> T next_argument() {
    count++;
    arguments = (arguments + sizeof(T) - 1) / sizeof(T) * sizeof(T) + sizeof(T);
    return read<T>(arguments - sizeof(T));
  }

  char peek() { return read<char>(format); }
  bool accept(char wanted) {
    if (peek() != wanted) return false;
    format++;
    return true;
  }
  void put(char letter) { if (used < MAX_BYTES - 1) text[used++] = letter; }

  static bool among(char letter, const char* set) {
    for (; *set; set++) if (*set == letter) return true;
    return false;
  }

  int number() {
    if (accept('*')) return larger(smaller(next_argument<int>(), int(MAX_BYTES)), -int(MAX_BYTES));
    int value = 0;
    for (; among(peek(), "0123456789"); format++)
      value = smaller(value * 10 + peek() - '0', int(MAX_BYTES));
    return value;
  }

  // The bytes of an integer argument, by its length modifier.
  u32 length() {
    if (accept('h')) return accept('h') ? 1 : 2;
    if (accept('l')) return accept('l') ? 8 : sizeof(long);
    return accept('z') || accept('j') || accept('t') || accept('L') ? 8 : 4;
  }

  i64 next_integer(u32 bytes, bool is_signed) {
    const u32 spare = 64 - 8 * bytes;
    const u64 high = (bytes == 8 ? next_argument<u64>() : next_argument<u32>()) << spare;
    return is_signed ? i64(high) >> spare : high >> spare;
  }

  char* next_string(char* string, int precision) {
    const u64 address = next_argument<u64>();
    u32 size = 0;
    for (; size < smaller(u32(precision), MAX_BYTES - 1); size++) {
      string[size] = address ? read<char>(address + size) : "(null)"[size];
      if (string[size] == 0) break;
    }
    string[size] = 0;
    return string;
  }

  // What follows a `%`.
  void conversion() {
    const u64 start = format - 1;
    char pattern[16] = "%", *end = pattern + 1, string[MAX_BYTES];
    for (; among(peek(), "-+ #0"); format++)
      if (!among(peek(), pattern)) *end++ = peek();
    const int width = number(), precision = accept('.') ? number() : -1;
    const u32 bytes = length();
    const char kind = peek();
    auto emit = [&](const char* modifier, char letter, auto value) {
      for (const char* part : (const char*[]){"*.*", modifier})
        while (*part) *end++ = *part++;
      *end = letter;
      int size = lent.format(text + used, MAX_BYTES - used, pattern, width, precision, value);
      used = smaller(used + larger(size, 0), MAX_BYTES - 1);
    };
    if (kind) format++;
    if (kind == 'p') {
      put('0');
      put('x');
    }
    if (among(kind, "diouxX")) emit("ll", kind, next_integer(bytes, among(kind, "di")));
    else if (among(kind, "fFeEgGaA")) emit("", kind, next_argument<double>());
    else if (kind == 'c') emit("", kind, next_argument<int>());
    else if (kind == 'p') emit("ll", 'x', next_argument<u64>());
    else if (kind == 's') emit("", kind, next_string(string, precision));
    else for (u64 address = start; address < format; address++) put(read<char>(address));
  }

  void run() {
    while (char letter = peek()) {
      format++;
      if (letter == '%' && !accept('%')) conversion();
      else put(letter);
    }
    if (context.failed) return;
    Mailbox& mailbox = mailbox_of(context);
    const u64 bytes = sizeof(Line) + used, start = fetch_add(mailbox.output_bytes, bytes);
    if (start + sizeof(Line) > sizeof mailbox.output) return;
    // A line that does not fit is still announced, so that the reader sees where output was lost.
    *(Unaligned<Line>*)(mailbox.output + start) = {context.block_number, used};
    if (start + bytes <= sizeof mailbox.output)
      memcpy(mailbox.output + start + sizeof(Line), text, used);
  }
};

// Each lane's format is in `offsets` and its arguments in `others`.
static bool print(Context& context, u32 site, u32 mask) {
  EACH_LANE(lane, mask) {
    Printer printer(context, site, lane, context.offsets[lane], context.others[lane]);
    printer.run();
    lanes<u32>(context.values)[lane] = printer.count;
  }
  return !context.failed;
}
