// Clang keeps a function's warning only if that is declared before the function is defined.
#include <api/newer.h>
#include_next <prelude/warp.h>
