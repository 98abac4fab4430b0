// A tuned kernel for the composite of test_composites.py. A unit is a row.

STAGE(normalise)(const Job& job, u8* const* buffers, i64 unit, u8*) {
  const float* x = (const float*)buffers[OPERANDS] + unit * job.length;
  const float* weight = (const float*)buffers[OPERANDS + 1];
  float *out = (float*)buffers[OUT] + unit * job.length, squares = 0;
  for (i64 i = 0; i < job.length; i++) squares += x[i] * x[i];
  const float size = __builtin_elementwise_sqrt(squares / job.length + EPSILON);
  for (i64 i = 0; i < job.length; i++) out[i] = x[i] / size * weight[i];
}
