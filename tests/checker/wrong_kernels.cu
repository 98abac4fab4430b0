// Wrong kernels, each with its grid and block. `b` and `x` start as zeros.
// Under each are the kinds of its advice, and a line that one of them names is marked with that.
#define KERNEL(name, ...) __global__ void name(int* a, int* b, float* x)
#define t int(threadIdx.x)
#define i int(blockIdx.x * blockDim.x + threadIdx.x)
__device__ void bump(int* p, int v) { *p += v; }
__device__ int get(int* p) { return *p; }
__device__ void put(int* p, int v) { *p = v; }  // ATOMIC

KERNEL(skipped_barrier, 1, 64) {
  __shared__ int count;
  if (t == 0) count = 0;
  __syncthreads();
  if (i < 50) {
    atomicAdd(&count, 1);
    __syncthreads();  // NOT_REACHED MOVE_BARRIER
  }
  b[t] = count;
}  // NOT_REACHED, MOVE_BARRIER

KERNEL(shuffle_between, 1, 64) {
  __shared__ int cell;
  if (t == 0) cell = 5;
  __syncthreads();
  int mine = cell;
  mine += __shfl_xor_sync(~0u, mine, 1);
  if (t == 0) cell = mine;  // BARRIER
  b[t] = mine;
}  // BARRIER __syncthreads, NO_BARRIER

KERNEL(tally, 4, 64) {
  const int before = *b;
  *b = before + 2;  // ATOMIC
}  // LOST, ATOMIC atomicAdd

KERNEL(slot_reused, 1, 128) {
  __shared__ int slot;
  if (t == 0) slot = -1;
  __syncthreads();
  const int first = slot;
  int total = 0;
  for (int k = t; k < 1024; k += blockDim.x) total += a[k];
  if (t == 0) slot = total;  // BARRIER
  __syncthreads();
  if (first != -1 || slot != 0) atomicAdd(b, 1);
}  // BARRIER __syncthreads

KERNEL(helpers, 2, 64) {
  int v = get(b + a[i]);
  v = v + 1;
  put(b + a[i], v);
}  // LOST, ATOMIC atomicAdd

KERNEL(maximum, 2, 64) {
  if (i > *b) *b = i;  // ATOMIC
}  // LOST, ATOMIC atomicMax, COMPARES

KERNEL(minimum, 2, 64) {
  *b = min(*b, -i);  // ATOMIC
}  // LOST, ATOMIC atomicMin

KERNEL(maximum_by_choice, 2, 64) {
  *b = i > *b ? i : *b;  // ATOMIC
}  // LOST, ATOMIC atomicMax

KERNEL(float_maximum, 2, 64) {
  *x = fmaxf(*x, i);  // SWAP_LOOP
}  // LOST, SWAP_LOOP atomicMax

KERNEL(sum_of_squares, 2, 64) {
  *x += 0.5 * a[i] * a[i];  // ATOMIC
}  // LOST, ATOMIC atomicAdd

KERNEL(product, 1, 64) {
  a[1] *= 3;  // SWAP_LOOP
}  // LOST, SWAP_LOOP

KERNEL(argmax, 1, 64) {
  if (t > b[0]) { b[0] = t; b[1] = t * 2; }  // TWO_ELEMENTS
}  // LOST, TWO_ELEMENTS

KERNEL(append, 2, 64) {
  if (a[i] > 3) b[1 + b[0]++] = i;  // ATOMIC
}  // LOST, ATOMIC atomicAdd, OLD_VALUE

KERNEL(append_in_two_steps, 2, 64) {
  if (a[i] > 3) {
    b[1 + *b] = i;
    *b += 1;  // ATOMIC
  }
}  // LOST, ATOMIC atomicAdd, OLD_VALUE

KERNEL(one_for_each_block, 4, 64) {
  if (t == 0) *x += blockIdx.x;  // ATOMIC
}  // LOST, ATOMIC atomicAdd

KERNEL(merge, 4, 64) {
  b[t] += a[i];  // ATOMIC UNUSED_INDEX
}  // LOST, ATOMIC atomicAdd, NOT_MEANT, UNUSED_INDEX blockIdx.x

KERNEL(early_return, 1, 64) {
  __shared__ int s[64];
  if (t >= 50) return;  // BEHIND_CONDITION
  s[t] = a[t];
  b[t] = s[49 - t];
}  // BEHIND_CONDITION

KERNEL(inside_a_guard, 1, 64) {
  __shared__ int s[64];
  if (t < 50) {  // BEHIND_CONDITION
    s[t] = a[t];
    b[t] = s[49 - t];
  }
}  // BEHIND_CONDITION

KERNEL(in_place, 4, 64) {
  if (i > 0) a[i] = a[i - 1] + a[i + 1];
}  // ELSEWHERE, NOT_MEANT, ONLY_BLOCK

KERNEL(in_place_in_a_block, 1, 64) {
  a[t] = a[63 - t];
}  // ONE_STEP __syncthreads

KERNEL(braceless, 1, 64) {
  __shared__ int s[64];
  s[t] = a[t];
  __syncthreads();
  for (int h = 32; h; h /= 2)  // BARRIER_IN_LOOP
    if (t < h)
      s[t] += s[t + h];
  if (t == 0) *b = s[0];
}  // BARRIER_IN_LOOP __syncthreads, NOT_MEANT, IN_PLACE __syncthreads

KERNEL(naive_scan, 1, 64) {
  __shared__ int s[64];
  s[t] = a[t];
  __syncthreads();
  for (int d = 1; d < 64; d *= 2) {
    if (t >= d) s[t] += s[t - d];
    __syncthreads();
  }
  b[t] = s[t];
}  // ONE_STEP __syncthreads

KERNEL(last_warp, 1, 64) {
  __shared__ int s[64];
  s[t] = a[t];
  __syncthreads();
  if (t < 32) {
    s[t] += s[t + 32];
    s[t] += s[t + 16];  // BARRIER
  }
}  // BARRIER __syncwarp, NOT_MEANT, IN_PLACE __syncwarp

KERNEL(sides, 1, 64) {
  __shared__ int s;
  if (t == 0) s = 4;  // TWO_SIDES
  else b[t] = s;
}  // TWO_SIDES

KERNEL(cleared_by_a_thread, 4, 64) {
  if (i == 0) *b = 0;  // SET_BEFORE
  atomicAdd(b, 1);
}  // BLOCKS_APART, SET_BEFORE

KERNEL(cleared_by_each_block, 4, 64) {
  if (t == 0) *b = 0;  // SET_BEFORE
  __syncthreads();
  atomicAdd(b, 1);
}  // BLOCKS_APART, SET_BEFORE

KERNEL(mean, 4, 64) {
  atomicAdd(x, 1.f);
  __syncthreads();
  if (i == 0) *x /= 256;
}  // BLOCKS_APART, AFTER_THE_LAUNCH

KERNEL(through_helpers, 1, 64) {
  __shared__ int s[64];
  put(s + t, 1);
  b[t] = get(s + 63 - t);  // BARRIER
}  // BARRIER __syncthreads, NOT_MEANT

KERNEL(two_barriers, 1, 64) {
  if (t < 32) {
    __syncthreads();  // MERGE_BARRIERS
  } else {
    __syncthreads();
  }
}  // SAME_BARRIER, MERGE_BARRIERS

KERNEL(uneven, 1, 64) {
  __shared__ int s[64];
  for (int k = t; k < 100; k += 64) {
    s[t] = k;
    __syncthreads();  // NOT_REACHED
    b[k] = s[0];
    __syncthreads();
  }
  x[t] = 1;
}  // NOT_REACHED, UNEVEN, EVEN_LOOP

KERNEL(no_block_index, 4, 64) {
  b[t] = a[t] + 1;
}  // REPEATED blockIdx.x, USE_INDEX blockIdx.x

KERNEL(no_thread_index, 4, 64) {
  b[blockIdx.x] = a[blockIdx.x] + 1;
}  // REPEATED threadIdx.x, USE_INDEX threadIdx.x

KERNEL(launched_in_2d, 2, (16, 16)) {
  b[i] = a[i] + 1;
}  // REPEATED threadIdx.y, USE_INDEX threadIdx.y, LAUNCH_FEWER

KERNEL(one_index_forgets, 4, 64) {
  b[t] = a[i];  // UNUSED_INDEX
}  // ONE_WRITER, UNUSED_INDEX blockIdx.x

KERNEL(scoped, 4, 64) {
  atomicMax_block(b, i);  // WIDER_ATOMIC
}  // WIDER_ATOMIC atomicMax

KERNEL(lock, 4, 64) {
  if (t == 0) {
    while (atomicCAS(b, 0, 1)) {}
    b[1] += 1;
    atomicExch(b, 0);  // FENCE
  }
}  // NEEDS_FENCE, FENCE, LOCK_FENCES

KERNEL(volatile_maximum, 1, 64) {
  __shared__ volatile int s[64];
  s[t] = a[t];
  __syncthreads();
  for (int h = 32; h; h /= 2)
    if (t < h && s[t + h] > s[t]) s[t] = s[t + h];
}  // NOT_IN_STEP, SHUFFLES

KERNEL(no_barriers, 1, 64) {
  __shared__ int s[64];
  int sum = 0;
  for (int k = 0; k < 4; k++) {  // BARRIER_IN_LOOP
    s[t] = a[64 * k + t];
    #pragma unroll  // BARRIER
    for (int j = 0; j < 64; j++)
      sum += s[j];
  }
  b[t] = sum;
}  // BARRIER_IN_LOOP __syncthreads, BARRIER __syncthreads, NOT_MEANT

KERNEL(seen_and_counted, 2, 64) {
  if (!b[a[i]]) { b[a[i]] = 1; atomicAdd(x, 1); }  // ATOMIC
}  // LOST, ATOMIC atomicCAS

KERNEL(swapped_twice, 1, 64) {
  int v = a[t];
  a[t] = a[63 - t];
  a[63 - t] = v;  // BARRIER
}  // BARRIER __syncthreads, NOT_MEANT

KERNEL(chars, 1, 64) {
  ((char*)b)[a[t]]++;  // ATOMIC
}  // LOST, ATOMIC atomicAdd, NO_SUCH_TYPE

KERNEL(lock_plain_release, 4, 64) {
  if (t == 0) { while (atomicCAS(b, 0, 1)) {} b[1] += 1; __threadfence(); *b = 0; }  // ATOMIC_STORE
}  // ATOMIC_STORE

KERNEL(fence_spin, 2, 64) {
  if (t == 0) {
    if (blockIdx.x) {
      while (*b == 0) __threadfence();  // POLL
      x[1] = *x;
    } else {
      *x = 1;
      __threadfence();
      atomicExch(b, 1);
    }
  }
}  // POLL

KERNEL(only_the_guard_has_the_block, 4, 64) {
  if (i < 200) b[t] = a[t] + 1;
}  // REPEATED blockIdx.x, USE_INDEX blockIdx.x

KERNEL(argmax_by_atomic, 4, 64) {
  if (i > *b) { atomicMax(b, i); b[1] = i; }  // TWO_ELEMENTS
}  // TWO_ELEMENTS

KERNEL(tests_a_neighbour, 1, 64) {
  if (a[t + 1] > 3) a[t] = 0;
}  // ONE_STEP __syncthreads

KERNEL(look_before_the_start, 1, 64) {
  __shared__ int m;
  if (t == 63) m = 0;
  if (t + 1 > m) atomicMax(&m, t + 1);  // BARRIER
}  // BARRIER __syncthreads

KERNEL(maximum_read_too_soon, 4, 64) {
  atomicMax(b, i);
  if (*b == i) b[1] = i;
}  // BLOCKS_APART, AFTER_THE_LAUNCH

KERNEL(test_then_act, 1, 64) {
  if (*b < 10) x[atomicAdd(b, 1)] = i;
}  // TEST_THEN_ACT

KERNEL(capped_count, 1, 64) {
  if (b[0] < 100) b[0]++;  // ATOMIC
}  // LOST, ATOMIC atomicAdd

KERNEL(relaxation, 4, 64) {
  int u = i % 50, v = b[i] + i * 7 % 50;
  if (a[u] + 1 < a[v]) a[v] = a[u] + 1;  // ATOMIC
}  // LOST, ATOMIC atomicMin, COMPARES

KERNEL(capped_count_in_a_variable, 1, 64) {
  int v = *b;
  if (v < 100) *b = v + 1;  // ATOMIC
}  // LOST, ATOMIC atomicAdd

KERNEL(place_before_the_count, 4, 64) {
  x[*b] = a[i];  // USE_RESULT
  atomicAdd(b, 1);
}  // USE_RESULT atomicAdd

KERNEL(old_value_after_a_barrier, 1, 2) {
  const int old = *a;
  __syncthreads();
  *a = max(old, t);  // ATOMIC
}  // LOST, ATOMIC atomicMax

KERNEL(maximum_of_equals, 1, 64) {
  __shared__ int s[64];
  s[t] = 1;
  __syncthreads();
  if (t < 32) s[t] = max(s[t], s[t + 32]);
  if (t == 0) *b = max(s[0], s[1]);  // BARRIER
}  // BARRIER __syncthreads, NOT_MEANT

KERNEL(write_back_before_a_swap, 1, 2) {
  const int seen = *b;
  *b = seen;
  atomicCAS(b, seen, 1);
}  // LOST

KERNEL(whole_loop_in_each_thread, 2, 32) {
  for (int j = 0; j < 100; j++) x[j] = a[j] + 1;  // ALL_THE_WORK
}  // ALL_THE_WORK, SHARE_THE_LOOP

KERNEL(running_sum_in_each_thread, 2, 32) {
  int sum = 0;
  for (int j = 0; j < 100; j++) b[j] = sum += a[j];  // ALL_THE_WORK
}  // ALL_THE_WORK
