__device__ inline float normal_cdf(float d) { return 0.5f * erfcf(-d * 0.70710678f); }

__device__ void price(float& call, float& put, float S, float K, float T, float r, float vol) {
    float spread = vol * sqrtf(T);
    float d1 = (logf(S / K) + (r + 0.5f * vol * vol) * T) / spread;
    float d2 = d1 - spread;
    float discounted = K * expf(-r * T);
    call = S * normal_cdf(d1) - discounted * normal_cdf(d2);
    put = discounted * normal_cdf(-d2) - S * normal_cdf(-d1);
}

__global__ void __launch_bounds__(128)
black_scholes(float* call, float* put, const float* spot, const float* strike, const float* years,
              float rate, float vol, int n) {
    const int i = blockDim.x * blockIdx.x + threadIdx.x;
    if (i < n) price(call[i], put[i], spot[i], strike[i], years[i], rate, vol);
}
