// A data allocator for NumPy (NEP 49) that serves from the heap, so that results are born there.
//
// Each block is one allocation of the heap, which Python makes. That takes microseconds, so freed
// blocks are kept for reuse by size. Nothing is recorded in the heap itself, which kernels write
// and a fork may lack.

using Size = __SIZE_TYPE__;
#ifdef _WIN32
#define PUBLIC extern "C" __declspec(dllexport)
#else
#define PUBLIC extern "C" __attribute__((visibility("default")))
#endif

struct Python {  // The library imports nothing. `allocator.py` has the same order.
  int (*enter)();
  void (*leave)(int);
  void* (*call)(void*, const char*, ...);
  void* (*item)(void*, Size);
  void* (*pointer)(void*);
  void (*retain)(void*);
  void (*release)(void*);
  int (*error_is)(void*);
  void (*clear_error)();
  unsigned long (*this_thread)();
  int (*raise_later)(unsigned long, void*);
  void (*fetch_error)(void**, void**, void**);
  void (*restore_error)(void*, void*, void*);
  int (*call_later)(int (*)(void*), void*);
  void* (*new_memory)(Size);
  void (*free_memory)(void*);
  void* (*fill)(void*, int, Size);
  void* (*copy)(void*, const void*, Size);
  void* none;
  void* keyboard_interrupt;
  void* memory_error;
  void* allocate;  // Gives a tuple of an address and what keeps it alive.
};

struct Count {  // Of one of CuPy's pools on one device, in bytes.
  Size used, peak;
};

struct Usage {  // Of one device, in bytes.
  Size used, peak, limit, refused;
  Count first_pool;
  Count* pool;  // The one that new blocks count in, if not the first.
};

struct Block {
  char* data;
  Size size;
  Usage* usage;
  Count* pool;
  Size is_poisoned;
  void* owner;
  Block* next;  // In its bucket while it is in use, and then among the spares of its size.
};

struct Source {
  Usage* usage;
  bool poisons;
};

struct Handler {  // NumPy's PyDataMem_Handler.
  char name[127];
  unsigned char version;
  Source* context;
  void* (*allocate)(Source*, Size);
  void* (*allocate_zeros)(Source*, Size, Size);
  void* (*resize)(Source*, void*, Size);
  void (*free)(Source*, void*, Size);
};

constexpr Size MAX_SMALL = 1 << 20, MAX_SPARE = 32 << 20, MAX_SPARE_TOTAL = 64 << 20;
constexpr Size LARGE = 0;  // The list of all spares that are not small. The others go by steps.
constexpr Size BUCKETS = 1 << 16;

static Python python;
static Usage usages[DEVICES];
static Source sources[DEVICES][2];
static Handler handlers[DEVICES][2];
static Block* buckets[BUCKETS];
static Block* spares[MAX_SMALL / STEP + 1];
static Size spare_bytes;
static bool is_locked;
static void* held_error[3];  // Its type, value and traceback, under the GIL.

struct Lock {  // NumPy does not always hold the GIL. No Python runs under this.
  Lock() {
    while (__atomic_test_and_set(&is_locked, __ATOMIC_ACQUIRE)) {}
  }
  ~Lock() { __atomic_clear(&is_locked, __ATOMIC_RELEASE); }
};

static Size steps(Size size) { return size ? (size - 1) / STEP + 1 : 1; }

static Size counted(const Block* block) { return steps(block->size) * STEP; }

static Block** bucket_of(const void* data) {
  return &buckets[(Size(data) * 0x9E3779B97F4A7C15ull) >> 48];
}

static Block** link_to(const void* data) {
  Block** link = bucket_of(data);
  while (*link && (*link)->data != data) link = &(*link)->next;
  return link;
}

static Size list_for(Size size) { return size <= MAX_SMALL ? steps(size) : LARGE; }

static int raise_held_error(void*) {
  python.restore_error(held_error[0], held_error[1], held_error[2]);
  held_error[0] = nullptr;
  return -1;
}

static Block* new_block(Size size, int is_result) {
  auto* block = static_cast<Block*>(python.new_memory(sizeof(Block)));
  if (!block) return nullptr;
  int state = python.enter();
  bool was_interrupted = false, has_error = false;
  // NumPy would turn what a signal handler raises into a MemoryError, so it is raised afterwards.
  while (!(block->owner = python.call(python.allocate, "ni", steps(size) * STEP, is_result))) {
    if (python.error_is(python.keyboard_interrupt)) {
      python.clear_error(), was_interrupted = true;
    } else if (python.error_is(python.memory_error) || held_error[0]) {
      python.clear_error();
      break;
    } else {
      python.fetch_error(held_error, held_error + 1, held_error + 2), has_error = true;
    }
  }
  if (was_interrupted) python.raise_later(python.this_thread(), python.keyboard_interrupt);
  if (has_error && block->owner) {
    python.call_later(raise_held_error, nullptr);
  } else if (has_error) {  // It came twice, so not from a signal.
    raise_held_error(nullptr), python.clear_error();
  }
  if (block->owner) block->data = static_cast<char*>(python.pointer(python.item(block->owner, 0)));
  python.leave(state);
  if (block->owner) return block;
  python.free_memory(block);
  return nullptr;
}

static void delete_block(Block* block) {
  int state = python.enter();
  python.release(block->owner);
  python.leave(state);
  python.free_memory(block);
}

static void drop_lists(Size count) {
  Block* dropped = nullptr;
  {
    Lock lock;
    for (Size list = 0; list < count; list++) {
      while (Block* block = spares[list]) {
        spares[list] = block->next, block->next = dropped, dropped = block;
        spare_bytes -= counted(block);
      }
    }
  }
  while (Block* block = dropped) dropped = block->next, delete_block(block);
}

PUBLIC void drop_spares() { drop_lists(sizeof(spares) / sizeof(*spares)); }

static void enter(Block* block, Usage* usage, Size size, bool is_poisoned) {
  Block** bucket = bucket_of(block->data);
  block->size = size, block->usage = usage, block->is_poisoned = is_poisoned;
  block->next = *bucket, *bucket = block;
  usage->used += counted(block);
  if (usage->used > usage->peak) usage->peak = usage->used;
  Count* pool = block->pool = usage->pool ? usage->pool : &usage->first_pool;
  pool->used += counted(block);
  if (pool->used > pool->peak) pool->peak = pool->used;
}

static void* allocate(Source* source, Size size) {
  Usage* usage = source->usage;
  bool poisons = source->poisons && size <= MAX_POISONED;
  Block* block = nullptr;
  {
    Lock lock;
    if (size > usage->limit || usage->used + steps(size) * STEP > usage->limit) {
      usage->refused = size;
      return nullptr;
    }
    Block** link = &spares[list_for(size)];
    while (*link && steps((*link)->size) != steps(size)) link = &(*link)->next;
    if ((block = *link)) {
      *link = block->next;
      spare_bytes -= counted(block);
      enter(block, usage, size, poisons);
    }
  }
  if (!block) {
    if (size > MAX_SMALL) drop_lists(LARGE + 1);  // Their memory may serve.
    if (!(block = new_block(size, !source->poisons))) {
      usage->refused = size;
      return nullptr;
    }
    Lock lock;
    enter(block, usage, size, poisons);
  }
  if (poisons) {
    auto* words = reinterpret_cast<unsigned*>(block->data);
    for (Size i = 0; i < (size + 3) / 4; i++) words[i] = POISON;
  }
  return block->data;
}

static void* allocate_zeros(Source* source, Size count, Size width) {
  Size size;
  if (__builtin_mul_overflow(count, width, &size)) return nullptr;
  void* data = allocate(source, size);
  if (data) python.fill(data, 0, size);
  return data;
}

static void give_back(Source*, void* data, Size) {
  Block* block;
  bool is_full;
  {
    Lock lock;
    Block** link = link_to(data);
    if (!(block = *link)) return;
    *link = block->next;
    block->usage->used -= counted(block), block->pool->used -= counted(block);
    is_full = block->size <= MAX_SPARE && spare_bytes >= MAX_SPARE_TOTAL;
    if (block->size <= MAX_SPARE && !is_full) {
      block->next = spares[list_for(block->size)], spares[list_for(block->size)] = block;
      spare_bytes += counted(block);
      return;
    }
  }
  delete_block(block);
  if (is_full) drop_spares();  // They may all be of sizes that are no longer asked for.
}

static void* resize(Source* source, void* data, Size size) {
  Size kept = 0;
  {
    Lock lock;
    if (Block* block = *link_to(data)) kept = block->size < size ? block->size : size;
  }
  void* moved = allocate(source, size);
  if (moved && data) python.copy(moved, data, kept), give_back(source, data, 0);
  return moved;
}

PUBLIC Usage* start(const void* const* functions) {
  auto* fields = reinterpret_cast<const void**>(&python);
  for (Size i = 0; i < sizeof(Python) / sizeof(void*); i++) fields[i] = functions[i];
  return usages;
}

PUBLIC const char* capsule_name() { return "mem_handler"; }  // A capsule keeps only the pointer.

PUBLIC Handler* handler(int device, int poisons, const char* name) {
  Handler& made = handlers[device][poisons];
  for (int i = 0; name[i]; i++) made.name[i] = name[i];
  sources[device][poisons] = {&usages[device], bool(poisons)};
  made.version = 1, made.context = &sources[device][poisons];
  made.allocate = allocate, made.allocate_zeros = allocate_zeros;
  made.resize = resize, made.free = give_back;
  return &made;
}

// Gives a new reference to the block's owner, with its size, device and poison in `facts`.
PUBLIC void* find(const char* address, Size* facts) {
  Lock lock;
  Block* found = *link_to(address);
  for (Size i = 0; i < BUCKETS && !found; i++) {
    for (Block* block = buckets[i]; block; block = block->next) {
      if (Size(address) - Size(block->data) < block->size) found = block;
    }
  }
  if (found) facts[0] = found->size, facts[1] = found->usage - usages, facts[2] = found->is_poisoned;
  void* result = found ? found->owner : python.none;
  python.retain(result);
  return result;
}
