// Expands one frontier. A vertex belongs to the thread that labels it first.
__global__ void expand(const int* start, const int* neighbour, int* level, const int* frontier,
                       int size, int* next, int* next_size, int depth) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= size) return;
    int vertex = frontier[i];
    for (int edge = start[vertex]; edge < start[vertex + 1]; ++edge) {
        int other = neighbour[edge];
        if (atomicCAS(&level[other], -1, depth) == -1) next[atomicAdd(next_size, 1)] = other;
    }
}
