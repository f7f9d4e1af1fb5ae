// One check for every derivative rule: a new operation needs only a row in cases.cpp.
#pragma once

#include <functional>
#include <string>

#include "tenfold/tenfold.h"

namespace tenfold::testing {

/// An input, with elements spread over a range.
struct Domain {
  std::vector<int64_t> shape;
  double low = -1, high = 1;
};

struct Case {
  std::string name;
  std::vector<Domain> inputs;
  std::function<Tensor(const Tensor& x, const Tensor& y, const Tensor& z)> formula;
};

std::vector<Case> all_cases();

}  // namespace tenfold::testing
