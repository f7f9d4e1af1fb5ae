# Stands in for NVIDIA's libraries, so that the CUDA back end's tests run without a GPU. It is built
# in place, where tests/python/cuda_setup.py finds it.

add_library(tenfold_cuda_host MODULE EXCLUDE_FROM_ALL compiler.cpp driver.cpp linalg.cpp threads.cpp)
target_compile_definitions(tenfold_cuda_host PRIVATE HOST_COMPILER="${CMAKE_CXX_COMPILER}"
                                                     HOST_PRELUDE="${CMAKE_CURRENT_SOURCE_DIR}/prelude.h")
# The fortified longjmp refuses to change stacks.
target_compile_options(tenfold_cuda_host PRIVATE -U_FORTIFY_SOURCE)
target_include_directories(tenfold_cuda_host PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(tenfold_cuda_host PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# Only a program with the same sanitizer can load an instrumented one, so that stays in its build.
if(NOT TENFOLD_SANITIZE)
  set_target_properties(tenfold_cuda_host PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endif()
add_dependencies(tenfold_tests tenfold_cuda_host)

set(settings TENFOLD_CUDA_STAND_IN=$<TARGET_FILE:tenfold_cuda_host> TENFOLD_FUZZ_BACKEND=cuda
             TENFOLD_FUZZ_COUNT=30 TENFOLD_CACHE_MB=0)
add_test(NAME differential_cuda COMMAND ${CMAKE_COMMAND} -E env ${settings}
                                        $<TARGET_FILE:tenfold_tests_differential>)
