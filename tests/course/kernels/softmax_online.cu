// One warp for each row; the maximum and the sum come from the same pass.
__global__ void softmax(const float* logits, float* probs, int rows, int cols) {
    int row = (blockIdx.x * blockDim.x + threadIdx.x) / warpSize, lane = threadIdx.x % warpSize;
    if (row >= rows) return;
    logits += row * cols;
    probs += row * cols;

    float top = -1e30f, sum = 0.f;
    auto absorb = [&](float other_top, float other_sum) {
        float both = fmaxf(top, other_top);
        sum = sum * __expf(top - both) + other_sum * __expf(other_top - both);
        top = both;
    };
    for (int c = lane; c < cols; c += warpSize) absorb(logits[c], 1.f);
    for (int bit = 1; bit < warpSize; bit *= 2)
        absorb(__shfl_xor_sync(0xFFFFFFFF, top, bit), __shfl_xor_sync(0xFFFFFFFF, sum, bit));
    for (int c = lane; c < cols; c += warpSize) probs[c] = __expf(logits[c] - top) / sum;
}
