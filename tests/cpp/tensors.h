// For tests that use the public API.
#pragma once

#include <gtest/gtest.h>

#include <cmath>

#include "tenfold/tenfold.h"

namespace tenfold::testing {

using Doubles = std::vector<double>;

inline const Options kEvaluator{.backend = Backend::Evaluator};

inline Doubles elements(const Array& array) {
  return {array.data<double>(), array.data<double>() + array.size()};
}

/// The error is relative to each expected value, or to `floor` where that is larger.
inline ::testing::AssertionResult are_close(const Doubles& found, const Doubles& expected,
                                            double tolerance = 1e-13, double floor = 0) {
  bool fits = found.size() == expected.size();
  for (size_t i = 0; fits && i < found.size(); ++i) {
    const double a = found[i], b = expected[i];
    fits = a == b || (std::isnan(a) && std::isnan(b)) ||
           (std::isfinite(b) && std::abs(a - b) <= tolerance * std::max(std::abs(b), floor));
  }
  if (fits) return ::testing::AssertionSuccess();
  auto failure = ::testing::AssertionFailure() << "found";
  for (const double value : found) failure << ' ' << value;
  failure << "\nexpected";
  for (const double value : expected) failure << ' ' << value;
  return failure;
}

/// The message of the error that `action` throws.
inline std::string message_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "nothing was thrown";
}

#define EXPECT_ERROR(statement, words) \
  EXPECT_PRED_FORMAT2(::testing::IsSubstring, words, message_of([&] { (void)(statement); }))

}  // namespace tenfold::testing
