// The part of the CUDA driver's interface that Tenfold uses. Device addresses are plain pointers,
// since the host and the devices share one address space.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backend/cuda/driver/library.h"

namespace tenfold::cuda {

struct Driver {
  static constexpr int kOutOfMemory = 2, kNotReady = 600;
  static constexpr int kProcessorCount = 16, kMajor = 75, kMinor = 76, kLargestSharedMemory = 97;
  static constexpr int kDynamicSharedMemory = 8;
  static constexpr int kMemoryType = 2, kDeviceOrdinal = 9, kDeviceMemory = 2;
  static constexpr unsigned kPortableAndMapped = 3, kNonBlocking = 1, kNoTiming = 2;
  static constexpr int kRelaxedCapture = 2;
  static constexpr uintptr_t kArgumentBuffer = 1, kArgumentSize = 2;

  Library library{{"libcuda.so.1"}, "no CUDA device or driver was found", kOutOfMemory};

  Entry<unsigned> init{library, "cuInit"};
  Entry<int*> version{library, "cuDriverGetVersion"};
  Entry<int*> device_count{library, "cuDeviceGetCount"};
  Entry<int*, int> device{library, "cuDeviceGet"};
  Entry<char*, int, int> device_name{library, "cuDeviceGetName"};
  Entry<int*, int, int> device_attribute{library, "cuDeviceGetAttribute"};
  Entry<Handle*, int> retain_context{library, "cuDevicePrimaryCtxRetain"};
  Entry<Handle> push_context{library, "cuCtxPushCurrent_v2"};
  Entry<Handle*> pop_context{library, "cuCtxPopCurrent_v2"};

  Entry<Handle*, size_t> allocate{library, "cuMemAlloc_v2"};
  Entry<Handle> free{library, "cuMemFree_v2"};
  Entry<Handle*, size_t, unsigned> allocate_pinned{library, "cuMemHostAlloc"};
  Entry<Handle> free_pinned{library, "cuMemFreeHost"};
  Entry<void*, const void*, size_t, Handle> copy{library, "cuMemcpyAsync"};
  Entry<void*, unsigned char, size_t, Handle> fill{library, "cuMemsetD8Async"};
  Entry<unsigned, int*, void**, const void*> pointer_attributes{library, "cuPointerGetAttributes"};

  Entry<Handle*, unsigned> create_stream{library, "cuStreamCreate"};
  Entry<Handle> destroy_stream{library, "cuStreamDestroy_v2"};
  Entry<Handle> synchronize{library, "cuStreamSynchronize"};
  Entry<Handle> query{library, "cuStreamQuery"};
  Entry<Handle*, unsigned> create_event{library, "cuEventCreate"};
  Entry<Handle> destroy_event{library, "cuEventDestroy_v2"};
  Entry<Handle, Handle> record_event{library, "cuEventRecord"};
  Entry<Handle, Handle, unsigned> wait_for_event{library, "cuStreamWaitEvent"};

  Entry<Handle*, const void*> load_module{library, "cuModuleLoadData"};
  Entry<Handle> unload_module{library, "cuModuleUnload"};
  Entry<Handle*, Handle, const char*> find_function{library, "cuModuleGetFunction"};
  Entry<Handle, int, int> set_function_attribute{library, "cuFuncSetAttribute"};
  /// The function, the grid, the block, bytes of shared memory, the stream, the arguments.
  Entry<Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle,
        void**, void**>
      launch{library, "cuLaunchKernel"};

  Entry<Handle, int> begin_capture{library, "cuStreamBeginCapture_v2"};
  Entry<Handle, Handle*> end_capture{library, "cuStreamEndCapture"};
  Entry<Handle> destroy_graph{library, "cuGraphDestroy"};
  Entry<Handle*, Handle, uint64_t> instantiate{library, "cuGraphInstantiateWithFlags"};
  Entry<Handle, Handle> launch_graph{library, "cuGraphLaunch"};
  Entry<Handle> destroy_instance{library, "cuGraphExecDestroy"};
};

}  // namespace tenfold::cuda
