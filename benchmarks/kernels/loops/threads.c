#define _GNU_SOURCE
#include <omp.h>
#include <sched.h>

// Starts OpenMP's threads, and binds each to a core, the caller too.
void start_threads(const int* cores, int count) {
#pragma omp parallel
  {
    cpu_set_t own;
    CPU_ZERO(&own);
    CPU_SET(cores[omp_get_thread_num() % count], &own);
    sched_setaffinity(0, sizeof own, &own);
  }
}

void end_threads(void) { omp_pause_resource_all(omp_pause_soft); }
