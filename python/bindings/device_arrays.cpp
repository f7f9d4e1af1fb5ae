#include "bindings/device_arrays.h"

#include <nanobind/ndarray.h>

#include "backend/cuda/driver/device.h"
#include "support/memory.h"
#include "support/text.h"

namespace tenfold::python {
namespace {

constexpr int kCuda = nb::device::cuda::value;

nb::dlpack::dtype dlpack_type(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  const Code code = dtype == DType::Bool ? Code::Bool
                    : is_signed(dtype)   ? Code::Int
                    : is_unsigned(dtype) ? Code::UInt
                    : is_float(dtype)    ? Code::Float
                                         : Code::Complex;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * size_of(dtype)), 1};
}

DType dtype_of_dlpack(nb::dlpack::dtype given) {
  for (int i = 0; i < static_cast<int>(DType::Object); ++i) {
    if (dlpack_type(static_cast<DType>(i)) == given) return static_cast<DType>(i);
  }
  fail(ErrorKind::Type, "a device array of DLPack type {} with {} bits is not supported",
       given.code, given.bits);
}

struct Imported {
  nb::ndarray<nb::ro> array;
  std::vector<int64_t> strides;
  Memory copy;
};

/// Copies all that lies between the lowest and the highest element, and points the view at that.
void bring_to_host(Imported& imported, ArrayView& view) {
  int64_t lowest = 0, end = static_cast<int64_t>(size_of(view.dtype));
  for (int axis = 0; axis < view.rank(); ++axis) {
    (view.strides[axis] < 0 ? lowest : end) += view.strides[axis] * (view.shape[axis] - 1);
  }
  imported.copy = allocate(end - lowest);
  const cuda::Device& device = cuda::Device::numbered(imported.array.device_id());
  const cuda::Device::Current current(device);
  cuda::Stream stream(device);
  stream.follow_default_stream();
  stream.copy(imported.copy.get(), static_cast<char*>(view.data) + lowest, end - lowest);
  stream.wait();
  view.data = imported.copy.get() - lowest;
}

}  // namespace

bool is_device_array(nb::handle value) {
  const nb::object locate = nb::getattr(value, "__dlpack_device__", nb::none());
  return !locate.is_none() && nb::int_(locate()[0]).equal(nb::int_(kCuda));
}

ArrayView view_device_array(nb::handle value, Object& owner) {
  const auto imported = std::make_shared<Imported>();
  owner = imported;
  // The producer's own error says why it cannot export, where a cast would hide that.
  if (!nb::try_cast(value.attr("__dlpack__")(), imported->array, false)) {
    fail(ErrorKind::Type, "a device array gave no DLPack capsule");
  }
  const auto& array = imported->array;
  const DType dtype = dtype_of_dlpack(array.dtype());
  for (size_t axis = 0; axis < array.ndim(); ++axis) {
    imported->strides.push_back(array.stride(axis) * static_cast<int64_t>(size_of(dtype)));
  }
  ArrayView view{const_cast<void*>(array.data()),
                 dtype,
                 {array.shape_ptr(), array.ndim()},
                 imported->strides.data()};
  if (view.size() > 0 && !view.is_dense()) bring_to_host(*imported, view);
  return view;
}

nb::object new_device_array(int device, DType dtype, std::span<const int64_t> shape, void*& data) {
  auto memory = std::make_unique<cuda::Resource>(
      cuda::Device::numbered(device).allocate(bytes_for(dtype, shape)));
  data = memory->get();
  const nb::capsule owner(memory.release(),
                          [](void* held) noexcept { delete static_cast<cuda::Resource*>(held); });
  const std::vector<size_t> lengths(shape.begin(), shape.end());
  return nb::ndarray<nb::array_api>(data, lengths.size(), lengths.data(), owner, nullptr,
                                    dlpack_type(dtype), kCuda, device)
      .cast();
}

void bind_cuda(nb::module_& module) {
  module.def("add_cuda_library_folder", &cuda::add_library_folder);
}

}  // namespace tenfold::python
