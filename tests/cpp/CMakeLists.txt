# One test program for each folder here, which mirror the folders of src/.

find_package(GTest QUIET)
tenfold_require("${GTest_FOUND}" "GoogleTest" libgtest-dev googletest)

add_test(NAME empty_cache COMMAND ${CMAKE_COMMAND} -E rm -rf ${CMAKE_CURRENT_BINARY_DIR}/cache)
set_tests_properties(empty_cache PROPERTIES FIXTURES_SETUP empty_cache)

add_custom_target(tenfold_tests)
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(sources)
    add_executable(tenfold_tests_${folder} EXCLUDE_FROM_ALL ${sources})
    target_include_directories(tenfold_tests_${folder} PRIVATE .)
    target_link_libraries(tenfold_tests_${folder} PRIVATE tenfold_internal GTest::gtest_main)
    add_dependencies(tenfold_tests tenfold_tests_${folder})
    add_test(NAME ${folder} COMMAND tenfold_tests_${folder})
    set_tests_properties(${folder} PROPERTIES FIXTURES_REQUIRED empty_cache
                         ENVIRONMENT TENFOLD_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
  endif()
endforeach()
target_sources(tenfold_tests_core PRIVATE differential/random_graph.cpp)

add_subdirectory(../cuda_host cuda_host)

set(second_backend evaluator)
set(mlx_installation "")
foreach(release IN LISTS TENFOLD_MLX_RELEASES)
  if(TARGET tenfold_mlx_${release})
    set(second_backend mlx)
    set(mlx_installation ${TENFOLD_MLX_WHEELS}/${release}/mlx)
  endif()
endforeach()
add_test(NAME install
         COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DBINARY=${PROJECT_BINARY_DIR}
                 -DCOMPILER=${CMAKE_CXX_COMPILER} -DSECOND_BACKEND=${second_backend}
                 -P ${CMAKE_CURRENT_SOURCE_DIR}/install_test.cmake)
set_tests_properties(install PROPERTIES ENVIRONMENT TENFOLD_MLX_INSTALLATION=${mlx_installation})
