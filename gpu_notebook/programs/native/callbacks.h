// The thread that calls the host functions in streams. See programs/callbacks.py.

// The number of the operation that this thread is running, if it is that one.
static thread_local word host_function;

// A reply has data if the function takes a status.
static void call_host_functions() {
  for (;;) {
    const Request next = {"next_function"};
    const Reply reply = converse(signed_by_thread(next), "", 0, nullptr);
    const auto [function, data, stream, number] = reply.values;
    host_function = number;
    if (!reply.bytes) ((cudaHostFn_t)function)((void*)data);
    else ((cudaStreamCallback_t)function)(cudaStream_t(stream), reply.error, (void*)data);
  }
}

void __gn::start_callbacks() {
  static bool has_started;
  if (!exchange(has_started, true)) start_thread<call_host_functions>();
}
