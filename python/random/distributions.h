// The table of distributions. Each takes parameters and gives draws as PyTensor's does.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "random/source.h"
#include "rewrite/draws.h"
#include "support/text.h"
#include "tenfold/dtype.h"

namespace tenfold::random {

inline constexpr size_t kMaxParameters = 3;

/// Consecutive draws. Parameters and results are float64 or int64.
struct Run {
  template <class T>
  const T* parameter(size_t k, int64_t i) const {
    return static_cast<const T*>(parameters[k]) + i * steps[k];
  }

  std::array<const void*, kMaxParameters> parameters{};
  /// In elements, from one draw's parameter to the next's.
  std::array<int64_t, kMaxParameters> steps{};
  /// Of the parameter that is a vector, if one is.
  int64_t parameter_length = 1;
  void* draws = nullptr;
  int64_t count = 0;
  /// Of each draw.
  int64_t length = 1;
};

struct Distribution {
  struct Parameter {
    DType dtype;
    bool is_vector = false;
  };

  std::string_view name;
  std::vector<Parameter> parameters;
  Parameter result;
  /// Throws a value error for a bad parameter.
  void (*draw)(Source& source, const Run& run);
  rewriting::Sampler::Placement placement;
  /// SciPy refuses a scale of NaN, and NumPy one of -0.
  bool follows_scipy = false;
};

std::vector<Distribution> scalar_distributions();
std::vector<Distribution> vector_distributions();

inline constexpr const char* kNegativeScale = "scale < 0";
inline constexpr const char* kOutsideDomain =
    "Domain error in arguments. The scale must not be negative, and shape parameters must be "
    "positive.";

/// The words are NumPy's, where it has the same test.
inline void refuse_if(bool is_bad, const char* why) {
  if (is_bad) [[unlikely]] {
    fail(ErrorKind::Value, "{}", why);
  }
}

}  // namespace tenfold::random
