// Host code of many shapes, which must work as written whether it is being watched or not.
#include <stdarg.h>

struct Point { int x, y; };
struct Large { int values[9]; };
struct Counted {
  static inline int made;
  int number = made++;
  ~Counted() { made--; }
};
struct Base { virtual int first(const int* x) { return -1; } };
struct Derived : Base { int first(const int* x) override { return *x; } };

__global__ void fill(int* x) { x[threadIdx.x] = 7; }

Point points[4];

int größe(const int* x, int n) { return n ? *x + größe(x + 1, n - 1) : 0; }
Large spread(Large given, const int* x) {
  for (int& each : given.values) each = *x++;
  return given;
}
int add_all(int count, ...) {
  va_list all;
  va_start(all, count);
  int sum = 0;
  while (count--) sum += *va_arg(all, int*);
  return va_end(all), sum;
}
int by_jumps(const int* x) {
  static void* const places[] = {&&again, &&done};
  int i = 0, sum = 0;
again:
  sum += x[i++];
  goto *places[i == 4];
done:
  return sum;
}
int into_a_loop(const int* x) {
  int i = 0, sum = 0;
  goto middle;
  for (; i < 4; i++) {
    sum += 100;
  middle:
    sum += x[i];
  }
  return sum;
}
namespace own {
int write(int, int* x) { return *x; }
}  // namespace own

int total(int* x) {
  Derived derived;
  Counted several[3];
  points[2].y = x[1];
  int sum = größe(x, 4) + spread({}, x).values[8] + add_all(2, x, x + 1) + points[2].y;
  sum += by_jumps(x) + into_a_loop(x) + ((Base&)derived).first(x + 2) + own::write(0, x + 3);
  sum += x[0] + ({ int part = 0; for (int i = 0; i < 3; i++) part += x[i]; part; });
  for (int i = 0; i < 8 && x[i] >= 0; i++) {
    Counted scoped;
    int sized[i + 1];
    sized[i] = x[i] > 2 ? x[i] : -x[i];
    switch (i) {
      case 1: continue;
      case 6: return sum + several[2].number;
      default: sum += sized[i] + scoped.number;
    }
  }
  return -1;
}

int main() {
  int *x, *other;
  cudaMallocHost(&x, 128), cudaMallocHost(&other, 128);
  for (int i = 0; i < 32; i++) x[i] = i;
  const int unwatched = total(x);
  fill<<<1, 32>>>(other);
  printf("%d %d\n", unwatched, total(x));
  cudaDeviceSynchronize();
}
