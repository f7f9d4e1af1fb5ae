#include "graph/node.h"

#include <pthread.h>

#include <algorithm>
#include <limits>
#include <mutex>
#include <typeinfo>
#include <unordered_set>

#include "graph/control.h"
#include "graph/primitives.h"
#include "support/hash.h"

namespace tenfold::ir {
namespace {

struct ContentHash {
  size_t operator()(const Node* node) const { return node->hash; }
};

bool same_payload(const Payload* a, const Payload* b) {
  return a == b || (a && b && typeid(*a) == typeid(*b) && a->equals(*b));
}

struct SameContent {
  bool operator()(const Node* a, const Node* b) const {
    return a == b ||
           (a->hash == b->hash && a->op == b->op && a->inputs == b->inputs && a->type == b->type &&
            a->ints() == b->ints() && a->attributes.combine == b->attributes.combine &&
            same_payload(a->attributes.payload.get(), b->attributes.payload.get()));
  }
};

struct Table {
  std::mutex mutex;
  std::unordered_set<const Node*, ContentHash, SameContent> nodes;
};

// Never destroyed, since static values elsewhere may outlive it.
Table& table() {
  static Table* const instance = [] {
    const auto unlock = [] { table().mutex.unlock(); };
    pthread_atfork([] { table().mutex.lock(); }, unlock, unlock);
    return new Table;
  }();
  return *instance;
}

uint64_t content_hash(const Node& node) {
  uint64_t hash = (static_cast<uint64_t>(node.op) << 16) |
                  (static_cast<uint64_t>(node.type.dtype) << 8) |
                  static_cast<uint64_t>(node.attributes.combine);
  hash = hash_bytes(node.ints().data(), node.ints().size() * sizeof(int64_t), hash);
  for (const Value& input : node.inputs) hash = hash_combine(hash, input->hash);
  for (const Extent& extent : node.type.shape) {
    hash = hash_combine(hash, extent.is_constant() ? extent.constant() : extent.symbol()->hash);
  }
  return node.attributes.payload ? hash_combine(hash, node.attributes.payload->hash()) : hash;
}

void derive_facts(Node& node) {
  std::vector<int64_t>& loops = node.free_loops;
  const auto inherit = [&](const Value& from, bool always_runs) {
    loops.insert(loops.end(), from->free_loops.begin(), from->free_loops.end());
    if (always_runs && !node.certain_failure) node.certain_failure = from->certain_failure;
  };
  const size_t eager = eager_input_count(node);
  for (size_t i = eager; i < node.inputs.size(); ++i) inherit(node.inputs[i], false);
  if (node.op == Op::Loop) std::erase(loops, node.ints()[0]);
  for (size_t i = 0; i < eager; ++i) inherit(node.inputs[i], true);
  for (const Extent& extent : node.type.shape) {
    if (!extent.is_constant()) inherit(extent.symbol(), true);
  }
  if (node.op == Op::LoopVariable) loops.push_back(node.ints()[0]);
  std::sort(loops.begin(), loops.end());
  loops.erase(std::unique(loops.begin(), loops.end()), loops.end());
  if (node.op == Op::Check && !node.certain_failure && is_constant(node.inputs[1], 0)) {
    node.certain_failure = &node;
  }
}

/// Drops a reference, and takes the node out of the table if that was the last.
bool drop_reference(const Node* node) {
  uint32_t count = node->references.load(std::memory_order_relaxed);
  while (count > 1) {
    if (node->references.compare_exchange_weak(count, count - 1, std::memory_order_acq_rel)) {
      return false;
    }
  }
  // The last reference goes under the lock, so that `intern` cannot revive a dying node.
  const std::lock_guard lock(table().mutex);
  if (node->references.fetch_sub(1, std::memory_order_acq_rel) != 1) return false;
  table().nodes.erase(node);
  return true;
}

}  // namespace

void Value::release(const Node* node) {
  if (!drop_reference(node)) return;
  // Deleting a node releases its inputs. They queue up here, so that depth costs no stack.
  thread_local std::vector<const Node*>* dying = nullptr;
  if (dying) {
    dying->push_back(node);
    return;
  }
  std::vector<const Node*> queue;
  dying = &queue;
  delete node;
  while (!queue.empty()) {
    const Node* next = queue.back();
    queue.pop_back();
    delete next;
  }
  dying = nullptr;
}

Value intern(Op op, Type type, Values inputs, Attributes attributes) {
  std::unique_ptr<Node> node(
      new Node{op, std::move(type), std::move(inputs), std::move(attributes)});
  node->hash = content_hash(*node);
  derive_facts(*node);
  // Declared after `node`, so that a duplicate releases its inputs outside the lock.
  const std::lock_guard lock(table().mutex);
  const auto [position, inserted] = table().nodes.insert(node.get());
  return Value(inserted ? node.release() : *position);
}

size_t live_node_count() {
  const std::lock_guard lock(table().mutex);
  return table().nodes.size();
}

bool Node::varies_in(int64_t loop) const {
  return std::binary_search(free_loops.begin(), free_loops.end(), loop);
}

Payload::~Payload() = default;
uint64_t Payload::hash() const { return reinterpret_cast<uintptr_t>(this); }
bool Payload::equals(const Payload& other) const { return this == &other; }

Extent::Extent(const Value& value) {
  if (value.op() == Op::Constant) {
    constant_ = value->ints()[0];
  } else {
    symbol_ = value;
  }
}

Value Extent::value() const { return symbol_ ? symbol_ : int64_constant(constant_); }

std::optional<std::vector<int64_t>> static_shape(const Shape& shape) {
  std::vector<int64_t> extents;
  for (const Extent& extent : shape) {
    if (!extent.is_constant()) return std::nullopt;
    extents.push_back(extent.constant());
  }
  return extents;
}

std::optional<int64_t> static_size(const Shape& shape) {
  int64_t size = 1;
  for (const Extent& extent : shape) {
    if (!extent.is_constant()) return std::nullopt;
    if (__builtin_mul_overflow(size, extent.constant(), &size)) {
      size = std::numeric_limits<int64_t>::max();
    }
  }
  return size;
}

Shape shape_of(const std::vector<int64_t>& extents) { return {extents.begin(), extents.end()}; }

}  // namespace tenfold::ir
