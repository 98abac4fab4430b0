"""The C++ that kernels are written in."""

import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal

THREADS = 70
T = np.arange(THREADS)


@pytest.fixture
def evaluate(build):
    """What each thread of one block gets from `__device__ int f(int t)`."""

    def run(source):
        module = build(
            f"{source}\n__global__ void run(int* o) {{ o[threadIdx.x] = f(threadIdx.x); }}"
        )
        out = np.full(THREADS, -12345, np.int32)
        module["run"][1, THREADS](out)
        return out

    return run


def test_local_array_with_dynamic_indices(evaluate):
    out = evaluate("""
        __device__ int f(int t) {
          int a[4][5] = {{1, 2}, {3}};
          a[t % 4][t % 5] += 100 * t;
          int sum = 0;
          for (int k = 0; k < 20; k++) sum += (k + 1) * a[k / 5][k % 5];
          return sum;
        }""")
    assert_array_equal(out, 1 + 4 + 18 + 100 * T * (T % 4 * 5 + T % 5 + 1))


def test_loop_over_a_braced_list(evaluate):
    source = "__device__ int f(int t) { int s = 0; for (int x : {t, 2, 3 * t}) s += x; return s; }"
    assert_array_equal(evaluate(source), 4 * T + 2)


def test_large_local_array(evaluate):
    out = evaluate("""
        __device__ int f(int t) {
          bool composite[4000] = {};
          int primes = 0;
          for (int p = 2; p < 50 * t; p++)
            if (!composite[p]) {
              primes++;
              for (int m = 2 * p; m < 4000; m += p) composite[m] = true;
            }
          return primes;
        }""")
    primes = [p for p in range(2, 4000) if all(p % d for d in range(2, math.isqrt(p) + 1))]
    assert_array_equal(out, np.searchsorted(primes, 50 * T))


def test_pointer_to_one_of_two_locals(evaluate):
    out = evaluate("""
        __device__ int f(int t) {
          int a = 1, b = 2;
          int* chosen = t % 3 ? &a : &b;
          *chosen += t;
          return 1000 * a + b;
        }""")
    assert_array_equal(out, np.where(T % 3, 1000 * (1 + T) + 2, 1002 + T))


def test_pointer_to_local_shared_or_global_memory(evaluate):
    out = evaluate("""
        __device__ int global[70];
        __device__ __noinline__ void add(int* p, int v) { *p += v; }
        __device__ int f(int t) {
          __shared__ int shared[70];
          int local = shared[t] = 0;
          int* places[] = {&local, shared + t, global + t};
          add(places[t % 3], t);
          return local + 100 * shared[t] + 10000 * global[t];
        }""")
    assert_array_equal(out, T * 100 ** (T % 3))


def test_recursion(evaluate):
    out = evaluate("""
        __device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
        __device__ int f(int t) { return fibonacci(t % 9); }""")
    assert_array_equal(out, np.array([0, 1, 1, 2, 3, 5, 8, 13, 21])[T % 9])


def test_each_recursive_call_has_its_own_array(evaluate):
    out = evaluate("""
        __device__ int down(int n, const int* above);
        __device__ int across(int n, const int* above) { return n ? down(n - 1, above) : 0; }
        __device__ int down(int n, const int* above) {
          int mine[2] = {above[1], above[0] + n};
          return across(n, mine) + mine[n % 2];
        }
        __device__ int f(int t) { int start[2] = {t, 1}; return down(t % 4, start); }""")

    def down(n, above):
        mine = above[1], above[0] + n
        return (down(n - 1, mine) if n else 0) + mine[n % 2]

    assert_array_equal(out, [down(t % 4, (t, 1)) for t in T])


def test_recursion_between_barriers(evaluate):
    out = evaluate("""
        __device__ int sum(const int* p, int n) {
          return n == 1 ? *p : sum(p, n / 2) + sum(p + n / 2, n - n / 2);
        }
        __device__ int f(int t) {
          __shared__ int s[70];
          s[t] = t;
          __syncthreads();
          int total = sum(s, t + 1);
          __syncthreads();
          s[69 - t] = total;
          __syncthreads();
          return s[t];
        }""")
    assert_array_equal(out, T.cumsum()[::-1])


def test_function_pointers(evaluate):
    out = evaluate("""
        __device__ int twice(int x) { return 2 * x; }
        __device__ int square(int x) { return x * x; }
        __device__ int own_index(int) { return -(int)threadIdx.x; }
        __device__ int (*table[])(int) = {twice, square, own_index};
        __device__ int f(int t) {
          int (*last)(int) = t < 40 ? square : twice;
          return last(table[t % 3](t));
        }""")
    first = np.choose(T % 3, [2 * T, T * T, -T])
    assert_array_equal(out, np.where(T < 40, first**2, 2 * first))


def test_virtual_calls(evaluate):
    out = evaluate("""
        struct Shape {
          int size;
          __device__ Shape(int size) : size(size) {}
          __device__ virtual int area() const = 0;
          __device__ virtual int corners() const { return 4; }
        };
        struct Square : Shape {
          __device__ Square(int size) : Shape(size) {}
          __device__ int area() const override { return size * size; }
        };
        struct Triangle : Shape {
          __device__ Triangle(int size) : Shape(size) {}
          __device__ int area() const override { return size * size / 2; }
          __device__ int corners() const override { return 3; }
        };
        __device__ int f(int t) {
          Square square(t);
          Triangle triangle(t + 1);
          const Shape* shapes[] = {&square, &triangle};
          return 10 * shapes[t % 2]->area() + shapes[t % 2]->corners();
        }""")
    assert_array_equal(out, np.where(T % 2, 10 * ((T + 1) ** 2 // 2) + 3, 10 * T * T + 4))


def test_templates(evaluate):
    out = evaluate("""
        template <int N> struct Power {
          __device__ static int of(int x) { return x * Power<N - 1>::of(x); }
        };
        template <> struct Power<0> { __device__ static int of(int) { return 1; } };
        template <class... Ts> __device__ int sum(Ts... xs) { return (0 + ... + (int)xs); }
        template <class T> __device__ int kind(T) {
          if constexpr (sizeof(T) == 8) return 1; else return 2;
        }
        __device__ int f(int t) {
          return sum(Power<3>::of(t), t * 0.5, (char)7, kind(1.0), 10 * kind(t));
        }""")
    assert_array_equal(out, T**3 + T // 2 + 7 + 1 + 20)


def test_each_instance_of_a_template_has_its_own_shared_memory(evaluate):
    out = evaluate("""
        template <int ID> __device__ int* row() { __shared__ int s[70]; return s; }
        __device__ int f(int t) {
          row<0>()[t] = t;
          row<1>()[t] = 100 * t;
          __syncthreads();
          return row<0>()[69 - t] + row<1>()[t];
        }""")
    assert_array_equal(out, 69 - T + 100 * T)


def test_lambdas(evaluate):
    out = evaluate("""
        template <class F> __device__ void repeat(int n, F body) { while (n--) body(n); }
        __device__ int f(int t) {
          int sum = 0;
          auto next = [count = t]() mutable { return count++; };
          auto scaled = [t](auto x) { return x * t; };
          repeat(t % 5, [&](int k) { sum += scaled(k) + next(); });
          return sum;
        }""")
    assert_array_equal(out, [sum(k * t + t + k for k in range(t % 5)) for t in T])


def test_structs_are_copied_whole(evaluate):
    out = evaluate("""
        struct Inner { char tag; double weight; short few[3]; };
        struct Outer { Inner pair[2]; int id; };
        __device__ __noinline__ Outer swapped(Outer o) {
          Inner first = o.pair[0];
          o.pair[0] = o.pair[1];
          o.pair[1] = first;
          return o;
        }
        __device__ int f(int t) {
          __shared__ Outer all[70];
          Outer mine = {{{1, 0.5 * t, {1, 2, 3}}, {2, 2.0 * t, {4, 5, 6}}}, t};
          all[t] = t % 2 ? swapped(mine) : mine;
          __syncthreads();
          Outer other = all[69 - t];
          return other.id + 100 * other.pair[0].few[t % 3] + 1000 * (int)other.pair[1].weight
                 + 1000000 * mine.pair[0].tag;
        }""")
    other = 69 - T
    few, weight = T % 3 + np.where(other % 2, 4, 1), np.where(other % 2, other // 2, 2 * other)
    assert_array_equal(out, other + 100 * few + 1000 * weight + 1000000)


def test_destructors_run_on_every_way_out(evaluate):
    out = evaluate("""
        struct Count { int& n; __device__ ~Count() { n++; } };
        __device__ void walk(int t, int& n) {
          Count outer{n};
          for (int k = 0; k < 5; k++) {
            Count inner{n};
            if (k == t % 7) break;
            if (k + 2 == t % 11) return;
            if (k % 2) continue;
            n += 100;
          }
        }
        __device__ int f(int t) { int n = 0; walk(t, n); return n; }""")

    def walk(t):
        last = min(t % 7, t % 11 - 2 if t % 11 >= 2 else 5, 5)
        return 1 + min(last + 1, 5) + 100 * ((last + 1) // 2)

    assert_array_equal(out, [walk(t) for t in T])


def test_unions_bit_fields_and_enums(evaluate):
    out = evaluate("""
        enum class Sign : signed char { Minus = -1, Plus = 1 };
        struct Fields { unsigned low : 3; int high : 5; };
        __device__ int f(int t) {
          union { unsigned word; unsigned char bytes[4]; } u = {0x04030201u * (t % 8)};
          Fields fields = {};
          fields.low = t;
          fields.high = t;
          Sign sign = t % 2 ? Sign::Minus : Sign::Plus;
          return (int)sign * (u.bytes[t % 4] + 100 * (int)fields.low + 1000 * fields.high);
        }""")
    high = (T + 16) % 32 - 16
    assert_array_equal(out, (-1) ** T * ((T % 4 + 1) * (T % 8) + 100 * (T % 8) + 1000 * high))


def test_goto_into_a_loop(evaluate):
    out = evaluate("""
        __device__ int f(int t) {
          int sum = 0, k = 0;
          if (t % 2) goto middle;
          while (k < t % 5) {
            sum += 100;
          middle:
            sum += 1;
            k++;
          }
          return sum;
        }""")
    assert_array_equal(out, np.where(T % 2, 1 + 101 * np.maximum(T % 5 - 1, 0), 101 * (T % 5)))


def test_threads_that_skip_a_division_do_not_fault(evaluate):
    out = evaluate("""
        __device__ int f(int t) {
          int divisor = t % 3 - 1, dividend = divisor < 0 ? -2147483647 - 1 : 1000 + t;
          return divisor > 0 ? dividend / divisor + dividend % divisor : 0;
        }""")
    assert_array_equal(out, np.where(T % 3 == 2, 1000 + T, 0))


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_division_of_64_bits_on_both_sides_of_what_fits_in_31(build, dtype):
    name = "long long" if dtype == np.int64 else "unsigned long long"
    constants = 1, 7, 2**31 - 1, 2**31, 2**32 + 3, -3
    divisors = ["y[i]", "y[blockIdx.x * 32]", *(f"(T){each}LL" for each in constants)]
    body = "".join(f"*o++ = x[i] / {each}; *o++ = x[i] % {each};" for each in divisors)
    module = build(f"""using T = {name};
        __global__ void k(const T* x, const T* y, T* o) {{
          int i = blockIdx.x * 32 + threadIdx.x;
          o += {2 * len(divisors)} * i;
          if (threadIdx.x % 16 != 5) {{ {body} }}
        }}""")
    edges = [sign * 2**bits + step for bits in (1, 24, 31, 32, 53, 63) for sign in (1, -1)
             for step in (-1, 0, 1)]  # fmt: skip
    edges = np.array([each % 2**64 for each in edges], np.uint64).view(dtype)
    # A gang takes the quick way only if all its numbers are small, so each pair has a block too.
    x, y = (each.ravel() for each in np.meshgrid(np.append(edges, dtype(0)), edges))
    x, y = (np.concatenate([each.repeat(32), np.tile(each, 8)]) for each in (x, y))
    is_idle = np.arange(x.size) % 16 == 5
    y[is_idle], out = 0, np.zeros((x.size, len(divisors), 2), dtype)
    module["k"][x.size // 32, 32](x, y, out)

    bottoms = [y, y[::32].repeat(32), *(np.array(each).astype(dtype) for each in constants)]
    for bottom, found in zip(bottoms, out.transpose(1, 2, 0), strict=True):
        with np.errstate(all="ignore"):
            rest = np.fmod(x, bottom)
            assert_array_equal(
                found[:, ~is_idle], np.array([(x - rest) // bottom, rest])[:, ~is_idle]
            )


def test_strings_and_constant_tables(evaluate):
    out = evaluate("""
        __device__ int f(int t) {
          const char* words[] = {"zero", "one", "three"};
          static const short primes[] = {2, 3, 5, 7};
          int length = 0;
          for (const char* c = words[t % 3]; *c; c++) length++;
          return 10 * length + primes[t % 4];
        }""")
    assert_array_equal(out, np.array([40, 30, 50])[T % 3] + np.array([2, 3, 5, 7])[T % 4])


VARIABLES = """
__constant__ float weights[2][3] = {{1, 2, 3}, {4, 5, 6}};
__constant__ int offset;
__device__ unsigned launches;
__device__ double results[6];
__global__ void apply() {
  results[threadIdx.x] = weights[threadIdx.x / 3][threadIdx.x % 3] + offset;
  if (threadIdx.x == 0) launches++;
}
"""


def test_variables_start_with_their_initialisers(build):
    module = build(VARIABLES)
    assert_array_equal(module["weights"].numpy(), np.float32([[1, 2, 3], [4, 5, 6]]), strict=True)
    assert module["launches"].numpy() == 0
    module["apply"][1, 6]()
    assert_array_equal(module["results"].numpy(), np.arange(1.0, 7), strict=True)


def test_assigned_constants_reach_later_launches(build):
    module = build(VARIABLES)
    module["apply"][1, 6]()
    module["weights"].assign(np.float32([[6, 5, 4], [3, 2, 1]]))
    module["offset"].assign(10)
    module["apply"][1, 6]()
    assert_array_equal(module["results"].numpy(), [16, 15, 14, 13, 12, 11])


def test_variables_last_between_launches_and_belong_to_one_module(build):
    first, second = build(VARIABLES), build(VARIABLES)
    for _ in range(3):
        first["apply"][1, 6]()
    second["apply"][1, 6]()
    assert (first["launches"].numpy(), second["launches"].numpy()) == (3, 1)


def test_kernels_of_a_module_share_its_variables(build):
    module = build("""
        __device__ int store[70];
        __device__ int* cursor = store + 69;
        __global__ void fill() { store[threadIdx.x] = 3 * threadIdx.x; }
        __global__ void read(int* out) { out[threadIdx.x] = *(cursor - threadIdx.x); }""")
    out = np.zeros(THREADS, np.int32)
    module["fill"][1, THREADS]()
    module["read"][1, THREADS](out)
    assert_array_equal(out, 3 * T[::-1])
