#pragma once
__GN_FN float __expf(float __x) { return expf(__x); }
