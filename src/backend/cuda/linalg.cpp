// The libraries are column-major, so they see each of our matrices as its transpose.
#include "backend/cuda/linalg.h"

#include <algorithm>
#include <limits>

#include "support/memory.h"
#include "support/text.h"

namespace tenfold::cuda {
namespace {

using Inputs = std::span<const ArrayView>;

constexpr int kLower = 0, kUpper = 1, kRightSide = 1;
/// What NVIDIA recommends. Without a workspace of its own, cuBLAS allocates inside a graph.
constexpr size_t kBlasWorkspaceBytes = 32 << 20;

/// A function in both precisions.
template <class... Arguments>
struct Entries {
  const Entry<Arguments...>& operator[](DType dtype) const {
    return dtype == DType::Float32 ? single : twice;
  }
  Entry<Arguments...> single, twice;
};

struct Blas {
  explicit Blas(int release)
      : library({release >= 13 ? "libcublas.so.13" : "libcublas.so.12", "libcublas.so.12"},
                "cuBLAS was not found", 3) {}

  Library library;
  Entry<Handle*> create{library, "cublasCreate_v2"};
  Entry<Handle> destroy{library, "cublasDestroy_v2"};
  Entry<Handle, Handle> set_stream{library, "cublasSetStream_v2"};
  Entry<Handle, void*, size_t> set_workspace{library, "cublasSetWorkspace_v2"};
  Entries<Handle, int, int, int, int, int, const void*, const void*, int, int64_t, const void*, int,
          int64_t, const void*, void*, int, int64_t, int>
      gemm{{library, "cublasSgemmStridedBatched"}, {library, "cublasDgemmStridedBatched"}};
  Entries<Handle, int, int, int, int, int, int, const void*, const void*, int, void*, int> trsm{
      {library, "cublasStrsm_v2"}, {library, "cublasDtrsm_v2"}};
};

struct Solver {
  explicit Solver(int release)
      : library({release >= 13 ? "libcusolver.so.12" : "libcusolver.so.11", "libcusolver.so.11"},
                "cuSOLVER was not found", 2) {}

  Library library;
  Entry<Handle*> create{library, "cusolverDnCreate"};
  Entry<Handle> destroy{library, "cusolverDnDestroy"};
  Entry<Handle, Handle> set_stream{library, "cusolverDnSetStream"};
  Entries<Handle, int, int, void*, int, int*> potrf_size{{library, "cusolverDnSpotrf_bufferSize"},
                                                         {library, "cusolverDnDpotrf_bufferSize"}};
  Entries<Handle, int, int, void*, int, void*, int, int*> potrf{{library, "cusolverDnSpotrf"},
                                                                {library, "cusolverDnDpotrf"}};
  Entries<Handle, int, int, void*, int, int*> getrf_size{{library, "cusolverDnSgetrf_bufferSize"},
                                                         {library, "cusolverDnDgetrf_bufferSize"}};
  Entries<Handle, int, int, void*, int, void*, int*, int*> getrf{{library, "cusolverDnSgetrf"},
                                                                 {library, "cusolverDnDgetrf"}};
};

template <class Table>
const Table& opened(const Device& device) {
  static const Table table(device.release);
  return table;
}

template <class Table>
bool can_open(const Device& device) {
  try {
    opened<Table>(device);
    return true;
  } catch (const Error&) {
    return false;
  }
}

template <class Table>
Resource new_handle(const Stream& stream) {
  const Table& table = opened<Table>(stream.device);
  Handle handle = nullptr;
  table.create(&handle);
  Resource owner = stream.device.own(handle, table.destroy);
  table.set_stream(handle, stream.handle());
  return owner;
}

int as_int(int64_t n) {
  if (n > std::numeric_limits<int>::max()) {
    fail(ErrorKind::Unsupported, "an extent of {} is too long for cuBLAS and cuSOLVER", n);
  }
  return static_cast<int>(n);
}

/// A batch of matrices on the device.
struct Stack {
  explicit Stack(const ArrayView& view)
      : data(static_cast<std::byte*>(view.data)),
        dtype(view.dtype),
        batch(view.shape.first(view.shape.size() - 2)),
        count(ArrayView{nullptr, dtype, batch}.size()),
        rows(as_int(view.shape[batch.size()])),
        columns(as_int(view.shape.back())) {}

  int64_t size() const { return int64_t{rows} * columns; }
  void* operator[](int64_t i) const { return data + i * size() * size_of(dtype); }

  /// A result with the same batch.
  void* allocate(ir::Results& results, size_t position, DType type,
                 std::initializer_list<int64_t> core) const {
    std::vector<int64_t> shape(batch.begin(), batch.end());
    shape.insert(shape.end(), core);
    return results.allocate(position, type, shape);
  }

  /// As the first result, to be worked on in place.
  Stack copied(ir::Results& results, const Stream& stream) const {
    Stack copy = *this;
    copy.data = static_cast<std::byte*>(allocate(results, 0, dtype, {rows, columns}));
    stream.copy(copy.data, data, count * size() * size_of(dtype));
    return copy;
  }

  std::byte* data;
  DType dtype;
  std::span<const int64_t> batch;
  int64_t count;
  int rows, columns;
};

const void* one_of(DType dtype) {
  static constexpr float kSingle = 1;
  static constexpr double kDouble = 1;
  return dtype == DType::Float32 ? static_cast<const void*>(&kSingle) : &kDouble;
}

template <class Enqueue>
LibraryPointer make_call(std::string name, Enqueue enqueue) {
  struct Wrapper : LibraryCall {
    Wrapper(std::string words, Enqueue body) : name(std::move(words)), function(body) {}
    std::string describe() const override { return name; }
    void enqueue(Inputs inputs, ir::Results& results, LibraryState& state) const override {
      function(inputs, results, state);
    }
    std::string name;
    Enqueue function;
  };
  return std::make_shared<Wrapper>(std::move(name), enqueue);
}

}  // namespace

Handle LibraryState::blas() {
  if (!blas_) {
    blas_workspace_ = stream.device.allocate(kBlasWorkspaceBytes);
    blas_ = new_handle<Blas>(stream);
    opened<Blas>(stream.device)
        .set_workspace(blas_.get(), blas_workspace_.get(), kBlasWorkspaceBytes);
  }
  return blas_.get();
}

Handle LibraryState::solver() {
  if (!solver_) solver_ = new_handle<Solver>(stream);
  return solver_.get();
}

void* LibraryState::scratch(size_t bytes) {
  if (scratches_.empty() || bytes > scratch_bytes_) {
    const size_t grown = std::max(bytes, 2 * scratch_bytes_);
    scratches_.push_back(stream.device.allocate(grown));
    scratch_bytes_ = grown;
  }
  return scratches_.back().get();
}

bool has_blas(const Device& device) { return can_open<Blas>(device); }
bool has_solver(const Device& device) { return has_blas(device) && can_open<Solver>(device); }

LibraryPointer matmul_call(bool a_transposed, bool b_transposed) {
  return make_call("cuBLAS gemm", [=](Inputs inputs, ir::Results& results, LibraryState& state) {
    const Stack a(inputs[0]), b(inputs[1]);
    const int m = a_transposed ? a.columns : a.rows, k = a_transposed ? a.rows : a.columns;
    const int n = b_transposed ? b.rows : b.columns;
    void* c = a.allocate(results, 0, a.dtype, {m, n});
    const int64_t size = int64_t{m} * n;
    if (a.count * size == 0 || k == 0)
      return state.stream.clear(c, a.count * size * size_of(a.dtype));
    const double zero = 0;
    opened<Blas>(state.stream.device)
        .gemm[a.dtype](state.blas(), b_transposed, a_transposed, n, m, k, one_of(a.dtype), b.data,
                       b.columns, b.size(), a.data, a.columns, a.size(), &zero, c, n, size,
                       as_int(a.count));
  });
}

LibraryPointer triangular_solve_call(bool lower, bool unit_diagonal, bool a_transposed) {
  return make_call("cuBLAS trsm", [=](Inputs inputs, ir::Results& results, LibraryState& state) {
    const Stack a(inputs[0]), x = Stack(inputs[1]).copied(results, state.stream);
    for (int64_t i = 0; i < x.count && x.size() > 0; ++i) {
      opened<Blas>(state.stream.device)
          .trsm[a.dtype](state.blas(), kRightSide, lower == a_transposed ? kLower : kUpper,
                         a_transposed, unit_diagonal, x.columns, x.rows, one_of(a.dtype), a[i],
                         a.rows, x[i], x.columns);
    }
  });
}

LibraryPointer cholesky_call() {
  return make_call("cuSOLVER potrf", [](Inputs inputs, ir::Results& results, LibraryState& state) {
    const Solver& solver = opened<Solver>(state.stream.device);
    const Stack a = Stack(inputs[0]).copied(results, state.stream);
    auto* status = static_cast<int*>(a.allocate(results, 1, DType::Int32, {1, 1}));
    for (int64_t i = 0; i < a.count && a.size() > 0; ++i) {
      int size = 0;
      solver.potrf_size[a.dtype](state.solver(), kUpper, a.rows, a[i], a.rows, &size);
      solver.potrf[a.dtype](state.solver(), kUpper, a.rows, a[i], a.rows,
                            state.scratch(size * size_of(a.dtype)), size, status + i);
    }
  });
}

LibraryPointer lu_call() {
  return make_call("cuSOLVER getrf", [](Inputs inputs, ir::Results& results, LibraryState& state) {
    const Solver& solver = opened<Solver>(state.stream.device);
    const Stack a = Stack(inputs[0]).copied(results, state.stream);
    const int steps = std::min(a.rows, a.columns);
    auto* pivots = static_cast<int*>(a.allocate(results, 1, DType::Int32, {steps}));
    auto* status = static_cast<int*>(a.allocate(results, 2, DType::Int32, {1, 1}));
    for (int64_t i = 0; i < a.count && a.size() > 0; ++i) {
      int size = 0;
      solver.getrf_size[a.dtype](state.solver(), a.columns, a.rows, a[i], a.columns, &size);
      solver.getrf[a.dtype](state.solver(), a.columns, a.rows, a[i], a.columns,
                            state.scratch(size * size_of(a.dtype)), pivots + i * steps, status + i);
    }
  });
}

}  // namespace tenfold::cuda
