kernel void argmax(global const float* x, global long* where, int rows, int cols) {
  local float values[BLOCK];
  local int indices[BLOCK];
  int row = get_group_id(0) * get_local_size(1) + get_local_id(1);
  int lane = get_local_id(0), t = get_local_id(1) * 32 + lane, index = cols;
  float best = -FLT_MAX;
  if (row < rows)
    for (int c = lane; c < cols; c += 32)
      if (x[row * cols + c] > best) best = x[row * cols + c], index = c;
  values[t] = best, indices[t] = index;
  for (int reach = 16; reach; reach >>= 1) {
    barrier(CLK_LOCAL_MEM_FENCE);
    int u = t + reach;
    if (lane < reach &&
        (values[u] > values[t] || (values[u] == values[t] && indices[u] < indices[t])))
      values[t] = values[u], indices[t] = indices[u];
  }
  if (lane == 0 && row < rows) where[row] = indices[t];
}
