// The operations that C++ may ask of the real PyTorch. See for_torch/aten.py.
#pragma once

// Each is a function `torch::name(x, ...)`, a method `x.name(...)` and a method `x.name_(...)`.
#define __GN_EACH_WITH_IN_PLACE(each)                                                             \
  each(abs) each(acos) each(add) each(addcdiv) each(addcmul) each(addmm) each(asin) each(atan)    \
  each(atan2) each(baddbmm) each(bitwise_and) each(bitwise_not) each(bitwise_or) each(bitwise_xor) \
  each(ceil) each(clamp) each(clamp_max) each(clamp_min) each(cos) each(cosh) each(cumprod)       \
  each(cumsum) each(detach) each(div) each(eq) each(erf) each(exp) each(exp2) each(expm1)         \
  each(floor) each(floor_divide) each(fmod) each(ge) each(gt) each(index_add) each(le) each(lerp) \
  each(log) each(log10) each(log1p) each(log2) each(logical_and) each(logical_not)                \
  each(logical_or) each(lt) each(masked_fill) each(mul) each(nan_to_num) each(ne) each(neg)       \
  each(pow) each(reciprocal) each(relu) each(remainder) each(round) each(rsqrt) each(scatter)     \
  each(scatter_add) each(sigmoid) each(sign) each(sin) each(sinh) each(sqrt) each(square)         \
  each(squeeze) each(sub) each(t) each(tan) each(tanh) each(transpose) each(tril) each(triu)      \
  each(trunc) each(unsqueeze)

// A function and a method.
#define __GN_EACH_OF_BOTH(each)                                                                   \
  each(all) each(amax) each(amin) each(any) each(argmax) each(argmin) each(argsort)               \
  each(as_strided) each(bincount) each(bmm) each(clone) each(diag) each(diagonal) each(dot)       \
  each(flatten) each(flip) each(gather) each(index_select) each(isfinite) each(isinf) each(isnan) \
  each(log_softmax) each(logsumexp) each(masked_select) each(matmul) each(maximum) each(mean)     \
  each(minimum) each(mm) each(movedim) each(mv) each(narrow) each(nonzero) each(norm) each(outer) \
  each(permute) each(prod) each(repeat_interleave) each(reshape) each(roll) each(select)          \
  each(slice) each(softmax) each(sum) each(trace) each(var)

#define __GN_EACH_METHOD(each)                                                                    \
  each(cpu) each(cuda) each(expand) each(expand_as) each(grad) each(new_empty) each(new_full)     \
  each(new_ones) each(new_zeros) each(pin_memory) each(repeat) each(reshape_as) each(std) each(to) \
  each(toType) each(type_as) each(unfold) each(view) each(view_as)

#define __GN_EACH_IN_PLACE_METHOD(each) \
  each(copy) each(fill) each(normal) each(requires_grad) each(resize) each(uniform) each(zero)

// Functions whose first argument is a tensor.
#define __GN_EACH_FUNCTION(each)                                                                  \
  each(adaptive_avg_pool2d) each(avg_pool1d) each(avg_pool2d) each(avg_pool3d) each(batch_norm)   \
  each(constant_pad_nd) each(conv1d) each(conv2d) each(conv3d) each(conv_transpose1d)             \
  each(conv_transpose2d) each(conv_transpose3d) each(dropout) each(elu) each(embedding)           \
  each(empty_like) each(full_like) each(gelu) each(group_norm) each(hardtanh) each(layer_norm)    \
  each(leaky_relu) each(linear) each(max_pool1d) each(max_pool2d) each(max_pool3d) each(mish)     \
  each(ones_like) each(rand_like) each(randn_like) each(scaled_dot_product_attention) each(silu)  \
  each(softplus) each(where) each(zeros_like)

// The other functions.
#define __GN_EACH_FACTORY(each)                                                                   \
  each(arange) each(cat) each(einsum) each(empty) each(empty_strided) each(eye) each(full)        \
  each(linspace) each(ones) each(rand) each(randint) each(randn) each(randperm) each(scalar_tensor) \
  each(stack) each(tensor) each(zeros)

// A function and a method, which give several tensors.
#define __GN_EACH_FOR_PAIR(each) each(sort) each(topk)
#define __GN_EACH_FOR_LIST(each) each(chunk) each(split) each(unbind)
