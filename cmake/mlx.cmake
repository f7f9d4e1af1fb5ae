# The MLX back end's modules. MLX's ABI changes between releases, so each release gets its own,
# built against the headers and the library in that release's wheel. libtenfold loads the one that
# matches at run time, from its own folder.

set(TENFOLD_MLX_RELEASES 0.31.2 0.32.5)
set(TENFOLD_MLX_WHEELS ${PROJECT_BINARY_DIR}/mlx CACHE PATH "Where each MLX release is unpacked")

list(JOIN TENFOLD_MLX_RELEASES " or " releases)
set_source_files_properties(src/backend/mlx/loader.cpp PROPERTIES
                            COMPILE_DEFINITIONS "TENFOLD_MLX_RELEASES=\"${releases}\"")
if(NOT TENFOLD_MLX)
  return()
endif()

include(GNUInstallDirs)
find_package(Python REQUIRED COMPONENTS Interpreter)
file(GLOB module_sources CONFIGURE_DEPENDS src/backend/mlx/module/*.cpp)

foreach(release IN LISTS TENFOLD_MLX_RELEASES)
  set(unpacked ${TENFOLD_MLX_WHEELS}/${release})
  set(library ${unpacked}/mlx/lib/libmlx${CMAKE_SHARED_LIBRARY_SUFFIX})
  if(NOT EXISTS ${library})
    message(STATUS "Fetching MLX ${release}")
    execute_process(COMMAND ${Python_EXECUTABLE} -m pip install --quiet --upgrade --no-compile
                            --only-binary :all: --target ${unpacked} mlx[cpu]==${release})
  endif()
  # MLX has no wheel for some platforms, where the rest of Tenfold must still build.
  if(NOT EXISTS ${library})
    message(WARNING "pip could not fetch MLX ${release}, so Tenfold will not support that release")
    continue()
  endif()

  set(module tenfold_mlx_${release})
  add_library(${module} MODULE ${module_sources})
  target_include_directories(${module} SYSTEM PRIVATE ${unpacked}/mlx/include)
  # MLX's headers lay classes out differently without NDEBUG, with which its wheels are built.
  target_compile_definitions(${module} PRIVATE NDEBUG)
  target_link_libraries(${module} PRIVATE tenfold_internal ${library})
  # Both libraries are loaded before the module is, so it needs no path to either.
  set_target_properties(${module} PROPERTIES SUFFIX .so SKIP_BUILD_RPATH ON UNITY_BUILD ON
                        UNITY_BUILD_BATCH_SIZE 0 CXX_VISIBILITY_PRESET hidden
                        LIBRARY_OUTPUT_DIRECTORY $<TARGET_FILE_DIR:tenfold>)
  if(SKBUILD)
    install(TARGETS ${module} LIBRARY DESTINATION tenfold COMPONENT python)
  else()
    install(TARGETS ${module} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
  endif()
endforeach()

# A unity build hides the files from editors and clang-tidy. This lists them, and is never built.
if(module)
  add_library(tenfold_mlx_sources OBJECT EXCLUDE_FROM_ALL ${module_sources})
  target_include_directories(tenfold_mlx_sources SYSTEM PRIVATE ${unpacked}/mlx/include)
  target_link_libraries(tenfold_mlx_sources PRIVATE tenfold_internal)
endif()
