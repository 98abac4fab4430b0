// How often the commonest digit occurs among 32. Each thread indexes its array differently.
extern "C" __global__ void local_array(int n, const int* digits, int* counts) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int seen[10] = {0}, best = 0;
  for (int k = 0; k < 32; k++) seen[digits[k * n + i]]++;
  for (int digit = 0; digit < 10; digit++) best = max(best, seen[digit]);
  counts[i] = best;
}
