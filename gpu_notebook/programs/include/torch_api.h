// The part of PyTorch's C++ API that extensions for teaching use, for `load_inline` and `load`.
//
// A tensor here is a handle to one in Python, with a copy of its sizes. The real PyTorch does each
// operation on it: see standins/for_torch/. torch_headers.txt lists this header's other names.
#pragma once
#pragma clang system_header

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>
#include <iostream>
#include <limits>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

namespace c10 {}
namespace at { using namespace c10; }
namespace torch { using namespace at; }

#include <torch_api/errors.h>
#include <torch_api/halves.h>
#include <torch_api/values.h>
#include <torch_api/accessors.h>
#include <torch_api/names.h>
#include <torch_api/messages.h>
#include <torch_api/tensor.h>
#include <torch_api/functions.h>
#include <torch_api/dispatch.h>
#include <torch_api/converters.h>
#include <torch_api/modules.h>
