cmake_minimum_required(VERSION 3.25)
project(tenfold VERSION 0.1.0 LANGUAGES C CXX)

option(TENFOLD_PYTHON "Build the Python module" OFF)
option(TENFOLD_TESTS "Build the C++ tests" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The evaluator must round as the graph says, so the compiler may not contract on its own.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off)
# Clang otherwise warns about the insides of libstdc++ 12's std::stable_sort.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)

include(cmake/dependencies.cmake)
include(cmake/library.cmake)
if(TENFOLD_PYTHON AND EXISTS ${PROJECT_SOURCE_DIR}/python/CMakeLists.txt)
  add_subdirectory(python)
endif()
if(TENFOLD_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
