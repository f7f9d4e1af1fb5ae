# libtenfold: every stage of the compiler in one shared library, with LLVM linked in and hidden.

file(GLOB_RECURSE tenfold_sources CONFIGURE_DEPENDS src/*.cpp)
# The MLX back end is a module of its own, built once for each MLX release.
list(FILTER tenfold_sources EXCLUDE REGEX "/src/backend/mlx/module/")

# These run inside calls, and their tiles stay in registers only when fully optimised.
file(GLOB_RECURSE host_sources src/host/*.cpp)
if(NOT TENFOLD_SANITIZE)
  set_source_files_properties(${host_sources} PROPERTIES COMPILE_OPTIONS "-O3;-fno-math-errno")
endif()

# Pairing the divisions of Boost's continued fractions makes each step wait longer for the last.
set_source_files_properties(src/math/rare/bessel.cpp PROPERTIES COMPILE_OPTIONS
                                                                -fno-tree-slp-vectorize)

add_library(tenfold SHARED ${tenfold_sources})
add_library(tenfold::tenfold ALIAS tenfold)
target_compile_features(tenfold PUBLIC cxx_std_20)
target_compile_definitions(tenfold PRIVATE TENFOLD_VERSION="${PROJECT_VERSION}")
target_include_directories(tenfold PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                          $<INSTALL_INTERFACE:include> PRIVATE src)
target_include_directories(tenfold SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS} ${FMT_INCLUDE_DIR}
                                                  ${XXHASH_INCLUDE_DIR} ${BOOST_INCLUDE_DIR}
                                                  ${HIGHWAY_INCLUDE_DIR})
target_link_libraries(tenfold PRIVATE ${TENFOLD_LLVM_LIBRARIES} Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(tenfold PROPERTIES VISIBILITY_INLINES_HIDDEN ON)
if(NOT APPLE)
  # Numba and JAX bring their own LLVM into the process; ours must neither see theirs nor be seen.
  target_link_options(tenfold PRIVATE LINKER:--exclude-libs,ALL LINKER:-Bsymbolic-functions
                      LINKER:--gc-sections LINKER:--as-needed
                      LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
  # A sanitizer's runtime is in the program, not in the library.
  if(NOT TENFOLD_SANITIZE)
    target_link_options(tenfold PRIVATE LINKER:--no-undefined)
  endif()
  # The code cache tells builds apart by this. Apple's linker always writes one.
  target_link_options(tenfold PRIVATE LINKER:--build-id=sha1)
endif()

# For the project's own binaries, which use the internal headers too.
add_library(tenfold_internal INTERFACE)
target_link_libraries(tenfold_internal INTERFACE tenfold)
target_include_directories(tenfold_internal INTERFACE src)
target_include_directories(tenfold_internal SYSTEM INTERFACE ${FMT_INCLUDE_DIR})
