// Graphs and types as text.
#pragma once

#include <string>

#include "graph/node.h"

namespace tenfold::ir {

/// As in "float64[3, ?]".
std::string to_string(const Type& type);
/// One line for each node, with bodies and sides indented under their loops and branches.
std::string to_string(const Graph& graph);

/// Throws a type error that names the operation, what it needs and the types that it got.
[[noreturn]] void reject(Op op, const Values& operands, const char* need);

}  // namespace tenfold::ir
