// Each job as a C programmer would plainly write it, with OpenMP to spread it over the cores.
// A function takes its kernel's arguments, then its constant arrays, then what the grid implies.
#include <math.h>
#include <omp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define PARALLEL(...) PRAGMA(omp parallel for __VA_ARGS__)

static inline int min(int a, int b) { return a < b ? a : b; }
static inline int max(int a, int b) { return a > b ? a : b; }

// Where the share of one of the running threads begins.
static inline int share(int n, int thread) { return (int64_t)n * thread / omp_get_num_threads(); }
