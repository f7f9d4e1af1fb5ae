// Calls into cuBLAS and cuSOLVER, on float32 or float64 matrices with leading batch axes.
#pragma once

#include <memory>

#include "backend/cuda/driver/device.h"
#include "backend/cuda/schedule/schedule.h"

namespace tenfold::cuda {

/// One stream's state in those libraries, made when it is first needed.
class LibraryState {
 public:
  explicit LibraryState(const Stream& owner) : stream(owner) {}

  Handle blas();
  Handle solver();
  /// It stays where it is for as long as this object does, since a recorded graph may use it.
  void* scratch(size_t bytes);

  const Stream& stream;

 private:
  Resource blas_workspace_, blas_, solver_;
  std::vector<Resource> scratches_;
  size_t scratch_bytes_ = 0;
};

class LibraryCall : public DeviceWork {
 public:
  virtual void enqueue(std::span<const ArrayView> inputs, ir::Results& results,
                       LibraryState& state) const = 0;
};
using LibraryPointer = std::shared_ptr<const LibraryCall>;

bool has_blas(const Device& device);
bool has_solver(const Device& device);

// A `transposed` flag says that an operand comes with its last two axes swapped.

LibraryPointer matmul_call(bool a_transposed, bool b_transposed);
/// A zero on the diagonal is divided by.
LibraryPointer triangular_solve_call(bool lower, bool unit_diagonal, bool a_transposed);
/// Gives the input with the factor in its lower triangle, and an int32 that is 0 for success.
LibraryPointer cholesky_call();
/// Takes the transpose, and gives the factors' transpose, int32 pivots that count from 1, and a
/// status.
LibraryPointer lu_call();

}  // namespace tenfold::cuda
