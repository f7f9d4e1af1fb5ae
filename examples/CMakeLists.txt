# Builds on its own against an installed Tenfold:
#   cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=dir && cmake --build build/examples
cmake_minimum_required(VERSION 3.25)
project(tenfold_examples LANGUAGES CXX)

if(NOT TARGET tenfold::tenfold)
  find_package(tenfold REQUIRED)
endif()

foreach(example quickstart regression kalman_filter two_backends)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE tenfold::tenfold)
endforeach()
