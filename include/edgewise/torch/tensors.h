#pragma once

// LibTorch tensors as views. The headers here are compiled with your own LibTorch; define
// EDGEWISE_TORCH_CUDA if that has CUDA.

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#ifdef EDGEWISE_TORCH_CUDA
#include <c10/cuda/CUDAStream.h>
#endif

#include "edgewise/edgewise.h"

namespace edgewise::torch_adapter {

inline MutableView view_of(const at::Tensor& tensor) {
  constexpr std::array kTypes = {at::kHalf, at::kBFloat16, at::kFloat, at::kDouble, at::kByte,
                                 at::kChar, at::kShort,    at::kInt,   at::kLong};
  const auto* type = std::find(kTypes.begin(), kTypes.end(), tensor.scalar_type());
  TORCH_CHECK_TYPE(type != kTypes.end(), "edgewise: unsupported dtype ", tensor.scalar_type());
  TORCH_CHECK(tensor.is_cpu() || tensor.is_cuda(), "edgewise: unsupported device ",
              tensor.device());
  TORCH_CHECK(!tensor.is_neg() && !tensor._is_zerotensor(),
              "edgewise: a tensor's memory does not hold its values; clone it");
  MutableView view(tensor.data_ptr(), static_cast<DType>(type - kTypes.begin()), {}, {});
  if (tensor.is_cuda()) view.device = {Device::Kind::cuda, tensor.get_device()};
  for (const std::int64_t size : tensor.sizes()) view.shape.push_back(size);
  for (const std::int64_t stride : tensor.strides()) view.strides.push_back(stride);
  return view;
}

inline Context context_of(const at::Tensor& like) {
  Context context{.threads = at::get_num_threads()};
  if (like.is_cpu()) return context;
#ifdef EDGEWISE_TORCH_CUDA
  context.stream = c10::cuda::getCurrentCUDAStream(like.device().index()).stream();
#else
  TORCH_CHECK(false, "edgewise: define EDGEWISE_TORCH_CUDA to use tensors on ", like.device());
#endif
  context.allocate = [options = like.options().dtype(at::kByte)](std::size_t bytes) {
    const auto owner =
        std::make_shared<at::Tensor>(at::empty({static_cast<std::int64_t>(bytes)}, options));
    return std::shared_ptr<void>(owner, owner->data_ptr());
  };
  return context;
}

}  // namespace edgewise::torch_adapter
