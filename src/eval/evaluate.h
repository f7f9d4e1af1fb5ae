// The plain evaluator: one node at a time, on dense arrays. It folds constants, and it is the
// oracle that compiled code is tested against.
#pragma once

#include <span>
#include <vector>

#include "graph/node.h"
#include "tenfold/array.h"

namespace tenfold::eval {

/// Arguments are trusted to fit the parameters. Results may share memory with them.
std::vector<Array> evaluate(const ir::Graph& graph, std::span<const Array> arguments = {});

/// A node that is neither a leaf nor control, given its inputs and its shape.
Array evaluate_primitive(const ir::Node& node, std::span<const Array> inputs,
                         const std::vector<int64_t>& shape);

/// An elementwise node on `count` elements. Each operand has that many, or one for all.
Array evaluate_elementwise(const ir::Node& node, std::span<const Array> operands, int64_t count);

}  // namespace tenfold::eval
