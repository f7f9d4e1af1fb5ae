#include "graph/print.h"

#include "graph/control.h"
#include "graph/primitives.h"
#include "graph/scopes.h"
#include "support/text.h"

namespace tenfold::ir {
namespace {

template <class NameSymbol>
std::string describe(const Type& type, const NameSymbol& name_symbol) {
  if (type.shape.empty()) return std::string(name_of(type.dtype));
  return text("{}[{}]", name_of(type.dtype), join(type.shape, [&](const Extent& extent) {
                return extent.is_constant() ? std::to_string(extent.constant())
                                            : name_symbol(extent.symbol());
              }));
}

bool is_literal(const Node& node) { return node.op == Op::Constant && !node.ints().empty(); }

class Printer {
 public:
  std::string print(const Graph& graph) {
    for (const Value& parameter : graph.parameters) name(parameter.node());
    print(*place_in_scopes(graph.results), "", "return");
    return std::move(lines_);
  }

 private:
  std::string name(const Node* node) {
    if (is_literal(*node)) return Scalar{node->type.dtype, node->ints()[0]}.to_string();
    return text("%{}", numbers_.emplace(node, numbers_.size()).first->second);
  }

  std::string definition(const Node& node) {
    const auto name_value = [&](const Value& value) { return name(value.node()); };
    std::string line = name(&node);
    if (!is_tuple(node.op)) line += ": " + describe(node.type, name_value);
    line += text(" = {}", name_of(node.op));
    if (node.attributes.combine != Combine::Set) {
      line += text(".{}", name_of(node.attributes.combine));
    }
    const auto eager = std::span(node.inputs).first(eager_input_count(node));
    if (!eager.empty()) line += text("({})", join(eager, name_value));
    if (node.attributes.payload) {
      line += " " + node.attributes.payload->describe();
    } else if (!node.ints().empty() && node.op != Op::Loop && node.op != Op::LoopVariable) {
      line += " " + tenfold::to_string(node.ints());
    }
    return line;
  }

  void print(const Scope& scope, const std::string& indent, const char* ending) {
    for (const Node* node : scope.nodes) {
      if (is_literal(*node)) continue;
      lines_ += indent + definition(*node) + "\n";
      if (node->op == Op::Loop) print(scope.inside(*node), indent + "  ", "step");
      if (node->op == Op::Branch) {
        print(scope.inside(*node, 0), indent + "  ", "if true");
        print(scope.inside(*node, 1), indent + "  ", "if false");
      }
    }
    lines_ += text("{}{} {}\n", indent, ending,
                   join(scope.results, [&](const Node* node) { return name(node); }));
  }

  NodeMap<size_t> numbers_;
  std::string lines_;
};

}  // namespace

std::string to_string(const Type& type) {
  return describe(type, [](const Value&) { return std::string("?"); });
}

std::string to_string(const Graph& graph) { return Printer().print(graph); }

void reject(Op op, const Values& operands, const char* need) {
  fail(ErrorKind::Type, "{} needs {}, but got {}", name_of(op), need,
       join(operands, [](const Value& operand) { return to_string(operand.type()); }));
}

}  // namespace tenfold::ir
