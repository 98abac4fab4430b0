// `CArray`, an array with its shape and strides, and `CIndexer`, a place in a shape.
//
// A `CArray` is laid out as CuPy passes an array by value. Axes are walked by templates and not by
// loops, so that its members stay in registers and its pointer keeps its array's name in reports.
#pragma once

#include <cupy/qualifiers.h>

#ifndef M_PI
#define M_PI 3.14159265358979323846
#endif

#define CUPY_FOR(__i, __count)                                                             \
  for (ptrdiff_t __i = ptrdiff_t(blockIdx.x) * blockDim.x + threadIdx.x; __i < (__count); \
       __i += ptrdiff_t(gridDim.x) * blockDim.x)

#ifndef __CUDACC_RTC__
extern "C" __device__ ptrdiff_t __gn_python_in_axis(ptrdiff_t __index, ptrdiff_t __length);
#endif

namespace cupy {

template <int _Axes, class _Int> __GN_CUPY void __copy_axes(ptrdiff_t* __to, const _Int* __from) {
  if constexpr (_Axes > 0) {
    __copy_axes<_Axes - 1>(__to, __from);
    __to[_Axes - 1] = __from[_Axes - 1];
  }
}

template <int _Axes> __GN_CUPY ptrdiff_t __product(const ptrdiff_t* __shape) {
  if constexpr (_Axes == 0) return 1;
  else return __product<_Axes - 1>(__shape) * __shape[_Axes - 1];
}

template <int _Axes> __GN_CUPY void __unravel(ptrdiff_t __i, const ptrdiff_t* __shape, ptrdiff_t* __index) {
  if constexpr (_Axes == 1) __index[0] = __i;
  if constexpr (_Axes > 1) {
    __index[_Axes - 1] = __i % __shape[_Axes - 1];
    __unravel<_Axes - 1>(__i / __shape[_Axes - 1], __shape, __index);
  }
}

// In bytes. An index past the end of one axis may still be inside the array's memory, so `cpu` tests it.
template <int _Axes, class _Int>
__GN_CUPY ptrdiff_t __offset(const _Int* __index, const ptrdiff_t* __shape, const ptrdiff_t* __strides) {
  if constexpr (_Axes == 0) return 0;
  else {
    const ptrdiff_t __i = __index[_Axes - 1];
#ifndef __CUDACC_RTC__
    __gn_python_in_axis(__i, __shape[_Axes - 1]);
#endif
    return __offset<_Axes - 1>(__index, __shape, __strides) + __i * __strides[_Axes - 1];
  }
}

}  // namespace cupy

template <class _Tp, int _Ndim, bool _Contiguous = false, bool = false> class CArray {
  _Tp* __data;
  ptrdiff_t __size, __shape[_Ndim], __strides[_Ndim];

 public:
  static const int ndim = _Ndim;
  static const bool c_contiguous = _Contiguous;
  typedef ptrdiff_t index_t;

  CArray() = default;
  template <class _Length, class _Stride>
  __GN_CUPY CArray(_Tp* __start, const _Length* __lengths, const _Stride* __steps) : __data(__start) {
    cupy::__copy_axes<_Ndim>(__shape, __lengths);
    cupy::__copy_axes<_Ndim>(__strides, __steps);
    __size = cupy::__product<_Ndim>(__shape);
    if (_Contiguous) __strides[_Ndim - 1] = sizeof(_Tp);  // Lanes are then known to read neighbours.
  }

  __GN_CUPY ptrdiff_t size() const { return __size; }
  __GN_CUPY const ptrdiff_t* shape() const { return __shape; }
  __GN_CUPY const ptrdiff_t* strides() const { return __strides; }

  __GN_CUPY _Tp& operator[](ptrdiff_t __i) { return __at(__i); }
  __GN_CUPY const _Tp& operator[](ptrdiff_t __i) const { return __at(__i); }
  template <class _Int> __GN_CUPY _Tp& operator[](const _Int (&__index)[_Ndim]) { return __at_each(__index); }
  template <class _Int> __GN_CUPY const _Tp& operator[](const _Int (&__index)[_Ndim]) const { return __at_each(__index); }

  __GN_CUPY auto __row(ptrdiff_t __i) const {
    _Tp* __start = (_Tp*)((char*)__data + cupy::__offset<1>(&__i, __shape, __strides));
    return CArray<_Tp, _Ndim - 1, _Contiguous>(__start, __shape + 1, __strides + 1);
  }

 private:
  template <class _Int> __GN_CUPY _Tp& __at_each(const _Int* __index) const {
    return *(_Tp*)((char*)__data + cupy::__offset<_Ndim>(__index, __shape, __strides));
  }
  __GN_CUPY _Tp& __at(ptrdiff_t __i) const {
    if constexpr (_Contiguous) return __data[__i];
    else {
      ptrdiff_t __index[_Ndim];
      cupy::__unravel<_Ndim>(__i, __shape, __index);
      return __at_each(__index);
    }
  }
};

// With no axes, every index means the one element.
template <class _Tp, bool _Small> class CArray<_Tp, 0, true, _Small> {
  _Tp* __data;
  ptrdiff_t __size;

 public:
  static const int ndim = 0;

  CArray() = default;
  __GN_CUPY explicit CArray(_Tp* __start) : __data(__start), __size(1) {}
  __GN_CUPY ptrdiff_t size() const { return __size; }
  __GN_CUPY const ptrdiff_t* shape() const { return nullptr; }
  __GN_CUPY const ptrdiff_t* strides() const { return nullptr; }
  template <class _Index> __GN_CUPY _Tp& operator[](const _Index&) { return *__data; }
  template <class _Index> __GN_CUPY const _Tp& operator[](const _Index&) const { return *__data; }
};

template <int _Ndim, bool = false> class CIndexer {
  typedef ptrdiff_t __axes[_Ndim ? _Ndim : 1];
  ptrdiff_t __size;
  __axes __shape, __index = {};

 public:
  static const int ndim = _Ndim;

  template <class _Int> __GN_CUPY explicit CIndexer(const _Int* __lengths) {
    cupy::__copy_axes<_Ndim>(__shape, __lengths);
    __size = cupy::__product<_Ndim>(__shape);
  }
  __GN_CUPY ptrdiff_t size() const { return __size; }
  __GN_CUPY const __axes& get() const { return __index; }
  __GN_CUPY void set(ptrdiff_t __i) { cupy::__unravel<_Ndim>(__i, __shape, __index); }
};

// Python's `//`. An integer divided by zero gives zero.
#define __GN_FLOOR_DIVIDE(_Int)                                             \
  __GN_CUPY _Int _floor_divide(_Int __x, _Int __y) {                        \
    return __y == 0 ? 0 : __x / __y - (__x % __y != 0 && (__x ^ __y) < 0);  \
  }                                                                         \
  __GN_CUPY unsigned _Int _floor_divide(unsigned _Int __x, unsigned _Int __y) { return __y == 0 ? 0 : __x / __y; }
__GN_FLOOR_DIVIDE(int)
__GN_FLOOR_DIVIDE(long long)
#undef __GN_FLOOR_DIVIDE
__GN_CUPY float _floor_divide(float __x, float __y) { return floorf(__x / __y); }
__GN_CUPY double _floor_divide(double __x, double __y) { return floor(__x / __y); }
