// Launches. The driver checks a shape once, and later launches of that plan do not wait for it.

struct Configuration {
  dim3 grid, block;
  size_t shared;
  cudaStream_t stream;
  Line line = NO_LINE;
};

struct Plan {
  Request asked;
  word number, prints, count;
  unsigned* sizes;  // Of its `count` parameters.
};

// A `__managed__` variable is copied to the device and back at each launch.
struct Managed {
  char *host, *device;
  size_t bytes;
};

constexpr unsigned MAX_PLANS = 64, MAX_PARAMETER_BYTES = 32764;

static Plan plans[MAX_PLANS];
static List<Managed> managed;
// A launch's arguments may launch too.
static thread_local Configuration configurations[16];
static thread_local unsigned depth, launch_line;

void __gn::forget_plans() {
  Lock held;
  for (Plan& plan : plans) plan.asked = {};
}

extern "C" unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared,
                                                cudaStream_t stream, Line line) {
  configurations[depth++ % 16] = {grid, block, shared, stream, line};
  return 0;
}

extern "C" int __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared, void** stream) {
  const Configuration& top = configurations[--depth % 16];
  *grid = top.grid, *block = top.block, *shared = top.shared, *stream = top.stream;
  launch_line = top.line.number;
  return 0;
}

// Null if the driver refuses the launch.
static const Plan* plan_for(const Request& request) {
  static unsigned oldest;
  for (const Plan& plan : plans)
    if (!memcmp(plan.asked.values, request.values, sizeof request.values) && *plan.asked.method)
      return &plan;
  const char* sizes;
  tell(request, "the launch");
  const Reply reply = await(&sizes);
  if (reply.error) return nullptr;
  Plan& plan = plans[oldest++ % MAX_PLANS];
  plan = {request, reply.values[0], reply.values[1], reply.bytes / sizeof(unsigned),
          (unsigned*)realloc(plan.sizes, reply.bytes + 1)};
  memcpy(plan.sizes, sizes, reply.bytes);
  return &plan;
}

static void send_launch(const Plan& plan, Line line, void** arguments) {
  static struct { Request request; char data[MAX_PARAMETER_BYTES]; } message;
  message.request = {"launch", {plan.number}, line};
  for (word i = 0; i < plan.count; message.request.bytes += plan.sizes[i++])
    memcpy(message.data + message.request.bytes, arguments[i], plan.sizes[i]);
  send_all(&message, sizeof(Request) + message.request.bytes);
}

extern "C" cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                        size_t shared, cudaStream_t) {
  const Line line(__GN_USER_FILE, launch_line);
  launch_line = 0;
  Lock held;
  const Plan* plan = plan_for(
      {"plan", {word(kernel), grid.x, grid.y, grid.z, block.x, block.y, block.z, shared}, line});
  if (!plan) return last_error();
  if (plan->prints) tell({"make_room"}), await();
  for (const Managed& each : managed) memcpy(each.device, each.host, each.bytes);
  send_launch(*plan, line, arguments);
  if (managed.count) tell({"wait"}), await();
  for (const Managed& each : managed) memcpy(each.host, each.device, each.bytes);
  return cudaSuccess;
}

// Clang's code calls these before main.
extern "C" void** __cudaRegisterFatBinary(void*) { return nullptr; }
extern "C" void __cudaRegisterFatBinaryEnd(void**) {}
extern "C" void __cudaUnregisterFatBinary(void**) {}

extern "C" int __cudaRegisterFunction(void**, const char* stub, char* symbol, const char*, int,
                                      void*, void*, void*, void*, int*) {
  return ask({"add_kernel", {word(stub)}}, symbol).error;
}

extern "C" void __cudaRegisterVar(void**, char* shadow, char* symbol, const char*, int,
                                  size_t bytes, int, int) {
  if (const word device = ask({"add_variable", {word(shadow), bytes}}, symbol).values[0]) {
    managed.add({shadow, window((void*)device), bytes});
    segments.add({device, bytes, shadow});  // A copy may be given the address that a kernel took.
  }
}
