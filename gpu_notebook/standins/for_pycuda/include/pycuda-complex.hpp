// `pycuda::complex<float>` and `pycuda::complex<double>`.
#pragma once

#include <cupy/complex.cuh>

namespace pycuda { using namespace ::cupy; }
