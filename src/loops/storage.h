// Where tensors lie, and the writes that put them there.
#pragma once

#include <deque>
#include <unordered_set>

#include "graph/primitives.h"
#include "graph/traverse.h"
#include "loops/expressions.h"

namespace tenfold::loops {

/// Memory for a tensor. Tensors that are computed in place share one.
struct Storage {
  ir::Type type;
  /// Chosen late, so that a result can be computed straight into its destination.
  BufferId buffer = kNone;
  /// If set, the buffer is a stack of such tensors, and this int64 buffer says which one.
  BufferId row = kNone;
  /// The axes from outermost to innermost. Empty for row-major.
  ir::Axes order;

  /// If not 0, the distance between runs along the innermost axis, which is more than its extent.
  int64_t pitch = 0;

  bool must_be_row_major = false;
  /// It cannot be a row of a stack.
  bool must_start_buffer = false;
  /// The first write has to allocate it.
  bool is_unallocated = false;
};

/// A tensor that starts at `offset` in a storage. If that is row-major, the tensor's shape may
/// differ from the storage's.
struct Place {
  Storage* storage = nullptr;
  int64_t offset = 0;

  Cell cell() const { return {storage->buffer, offset}; }
};

/// One pass over `source` that combines it into `target`.
struct Write {
  ir::Value source;
  Storage* target;
  ir::Combine combine = ir::Combine::Set;
  // At most one of these is set. With none, the source covers the target.
  ir::Region region;
  ir::Axes reduced;
  ir::Values indices;
};

/// Where a loop, a branch or a call leaves its results. Null where nothing uses one.
struct TupleStorage {
  std::vector<Storage*> results;
  std::map<std::pair<int64_t, int64_t>, Storage*> extents;
};

/// What the scopes of one program share.
struct Context : Shared {
  /// The nodes that are in memory at the current point of the program. Others are computed inline.
  ir::NodeMap<Place> places;
  /// For a loop's sequence variable: its source, and the loop's index.
  ir::NodeMap<std::pair<ir::Value, ir::Value>> sequences;
  /// For each tuple, the nodes that pick from it, some of which may sit in inner scopes.
  ir::NodeMap<std::vector<const ir::Node*>> picks;
  ir::NodeMap<TupleStorage> tuples;
  /// Products that only a reduction uses, which may fuse them into its sum.
  std::unordered_set<const ir::Node*> fused_products;
  std::deque<Storage> storages;
  std::map<std::tuple<const ir::Node*, ir::Axes, bool>, Storage*> constants;
  /// Keeps the nodes that lowering makes, since the maps above go by address.
  ir::Values retained;

  Storage* new_storage(ir::Type type) { return &storages.emplace_back(Storage{std::move(type)}); }
  /// A row-major storage with a new buffer.
  Storage* new_temporary(const ir::Type& type);
  /// A constant's elements in the given order of axes, which are rearranged once if need be. With
  /// `pads`, each run along the innermost axis is laid out to be read as a stream of its own.
  Storage* constant_storage(const ir::Node& constant, ir::Axes order = {}, bool pads = false);
};

}  // namespace tenfold::loops
