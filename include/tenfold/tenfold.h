// The whole C++ API. docs/cpp.md is its manual.
#pragma once

#include "tenfold/control_flow.h"
#include "tenfold/function.h"
#include "tenfold/gradient.h"
#include "tenfold/linalg.h"
#include "tenfold/reductions.h"
#include "tenfold/scalar_math.h"
#include "tenfold/shaping.h"
#include "tenfold/tensor.h"
