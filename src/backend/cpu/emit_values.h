// The expressions and addresses of one kernel, at the current point of its loops.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "backend/cpu/access.h"
#include "backend/cpu/emit_function.h"
#include "backend/cpu/streams.h"
#include "backend/cpu/width.h"

namespace tenfold::cpu {

class KernelValues {
 public:
  KernelValues(FunctionEmitter& function, const loops::Kernel& kernel, Width width);

  /// Expressions may be emitted again, for another copy of their loop's body.
  void emit(std::span<const loops::ExprId> ids);
  /// In every lane.
  llvm::Value* vector_of(loops::ExprId id);
  llvm::Value* lane_numbers(DType dtype);
  /// Null unless the expression loads neighbouring elements.
  llvm::Value* first_lane_in_memory(loops::ExprId id);
  /// Lanes must be asked for in order. `spill` is the caller's, and starts out null.
  llvm::Value* lane_of(llvm::Value* vector, DType dtype, int lane, llvm::AllocaInst*& spill);

  Access access(const loops::Address& address) const;
  DType dtype_of(const loops::Address& address) const;
  /// The address in lane 0, less the terms that are neither uniform nor positions along an axis.
  llvm::Value* base_of(const loops::Address& address);
  llvm::Value* pointer_in_lane(llvm::Value* base, const loops::Address& address, int lane);
  llvm::Value* moved(llvm::Value* pointer, const loops::Address& address, int64_t elements);

  /// For indices that may hold only their first and last values.
  struct Runs {
    llvm::Value* holds;
    llvm::Value* is_first;
    std::array<llvm::Value*, 2> ends;
  };
  /// Null unless the address goes by such indices.
  const Runs* runs_of(const loops::Address& address) const;
  /// The address for the first run, or the last.
  llvm::Value* pointer_in_run(llvm::Value* base, const loops::Address& address, int run);

  /// For each axis, the position of lane 0.
  std::vector<llvm::Value*> positions;

 private:
  bool is_vector(uint64_t axes) const { return width_ > 1 && (axes >> kernel_.vector_axis & 1); }
  llvm::Value* moved(llvm::Value* pointer, const loops::Address& address, llvm::Value* index,
                     int64_t factor);
  void emit(loops::ExprId id);
  llvm::Value* index_in_lane(loops::ExprId id, int lane);
  llvm::Value* load(loops::ExprId id);
  void load_columns(const std::vector<size_t>& group);
  void load_rows(const std::vector<size_t>& group);
  void prefetch(loops::ExprId id, llvm::Value* pointer, int64_t elements, int64_t direction = 1);
  void locate_indices(loops::ExprId id);
  void test_for_runs(loops::ExprId id);
  void load_table(loops::ExprId id);
  llvm::Value* permute(loops::ExprId id);

  FunctionEmitter& f_;
  Builder& b_;
  Operations& ops_;
  const loops::Kernel& kernel_;
  int width_, vector_width_;

  struct Emitted {
    llvm::Value* value = nullptr;
    /// A uniform value in every lane, made where the value is, outside the loops that use it.
    llvm::Value* repeated = nullptr;
    bool has_vector_user = false;
    /// An address goes by it, lane by lane.
    bool is_index = false;
    /// For such an index, where its lanes are in memory already, and as what dtype.
    llvm::Value* lanes = nullptr;
    DType lane_dtype = DType::Int64;
    llvm::AllocaInst* spill = nullptr;
    Registers table;
    std::optional<Runs> runs;
  };
  std::vector<Emitted> emitted_;
  std::vector<const loops::Address*> addresses_;
  Streams streams_;
  std::map<loops::BufferId, llvm::Value*> starts_;
};

}  // namespace tenfold::cpu
