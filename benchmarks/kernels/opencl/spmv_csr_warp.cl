kernel void spmv(int rows, global const int* restrict start, global const int* restrict column,
                 global const float* restrict value, global const float* restrict x,
                 global float* y) {
  local float part[BLOCK];
  const int thread = get_global_id(0), row = thread / 32, lane = thread & 31;
  float sum = 0.f;
  if (row < rows)
    for (int k = start[row] + lane; k < start[row + 1]; k += 32)
      sum = fma(value[k], x[column[k]], sum);
  sum = float_total(sum, part, 32);
  if (row < rows && lane == 0) y[row] = sum;
}
