// The real one is for texture references, which CUDA 12 removed.
#pragma once

#include <pycuda-complex.hpp>
