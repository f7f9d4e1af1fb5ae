// What a back end is: a function from a graph to something that runs it.
#pragma once

#include <memory>

#include "graph/control.h"
#include "tenfold/options.h"

namespace tenfold::backend {

/// Compiled code is a routine like any other, so one back end can hand part of a graph to another.
/// It trusts its inputs to fit the graph's parameters. `describe` shows what runs, and where.
using Executable = std::shared_ptr<const ir::Routine>;

/// Rewrites the graph, does its work on constants, and compiles the rest.
Executable compile(const ir::Graph& graph, const Options& options);

void warn(const Options& options, const std::string& message);

}  // namespace tenfold::backend
