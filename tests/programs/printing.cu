// Ways of printing much, one for each first argument. The second is a count, or -1 for no end.
#include <stdio.h>
#define WHEN(name) if (!strcmp(argv[1], name))
#define REPEAT for (volatile long long i = 0; i != count; i = i + 1)

__global__ void say(long long i) { printf("%099lld\n", i); }
__global__ void chatter(int* x, long long count) {
  REPEAT printf("%099lld\n", (long long)i);
  *x = 1;
}

static volatile int* flag;
__global__ void say_and_spin(volatile int* has_said) {
  printf("said");
  for (*has_said = 1; *has_said;) {}
}
static volatile int* started() { return cudaMallocHost(&flag, sizeof(int)), *flag = 0, flag; }
static void announce() {
  while (!*flag) {}
  printf("waiting...");
}

int main(int argc, char** argv) {
  const long long count = atoll(argv[2]);
  WHEN("lines") REPEAT printf("%099lld\n", (long long)i);
  WHEN("errors") REPEAT fprintf(stderr, "%099lld\n", (long long)i);
  WHEN("one line") REPEAT printf("%099lld ", (long long)i);
  WHEN("launches") REPEAT say<<<1, 1>>>(i);
  WHEN("fault") {
    chatter<<<1, 1>>>(nullptr, count);
    for (;;) say<<<1, 1>>>(0);
  }
  WHEN("endless") say_and_spin<<<1, 1>>>(started()), announce();
  WHEN("unfinished") {
    printf("working...");
    REPEAT {}
  }
  cudaDeviceSynchronize();
  printf("done");
}
