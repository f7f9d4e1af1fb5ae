# What the library builds on. A missing package stops with the command that installs it.

function(tenfold_require found what debian brew)
  if(NOT found)
    message(FATAL_ERROR "Tenfold needs ${what}. Install it with\n"
                        "  sudo apt-get install ${debian}\nor\n  brew install ${brew}\n")
  endif()
endfunction()

find_package(Threads REQUIRED)

file(GLOB llvm_prefixes /usr/lib/llvm-19 /usr/lib/llvm-2? /opt/homebrew/opt/llvm*)
find_package(LLVM CONFIG QUIET HINTS ${llvm_prefixes})
if(LLVM_FOUND AND LLVM_VERSION_MAJOR LESS 19)
  set(LLVM_FOUND FALSE)
endif()
tenfold_require("${LLVM_FOUND}" "LLVM 19 or later" "llvm-19-dev libzstd-dev zlib1g-dev" llvm)
llvm_map_components_to_libnames(TENFOLD_LLVM_LIBRARIES orcjit x86codegen x86desc x86info
                                aarch64codegen aarch64desc aarch64info)

# A wheel may count on zlib being there, but not on zstd.
if(TARGET zstd::libzstd_static)
  get_target_property(needs LLVMSupport INTERFACE_LINK_LIBRARIES)
  list(TRANSFORM needs REPLACE libzstd_shared libzstd_static)
  set_target_properties(LLVMSupport PROPERTIES INTERFACE_LINK_LIBRARIES "${needs}")
endif()

find_path(FMT_INCLUDE_DIR fmt/format.h)
tenfold_require("${FMT_INCLUDE_DIR}" "fmt" libfmt-dev fmt)
find_path(XXHASH_INCLUDE_DIR xxhash.h)
tenfold_require("${XXHASH_INCLUDE_DIR}" "xxHash" libxxhash-dev xxhash)
find_path(BOOST_INCLUDE_DIR boost/math/special_functions.hpp)
tenfold_require("${BOOST_INCLUDE_DIR}" "Boost.Math" libboost-dev boost)
find_path(HIGHWAY_INCLUDE_DIR hwy/contrib/sort/vqsort-inl.h)
tenfold_require("${HIGHWAY_INCLUDE_DIR}" "Highway" libhwy-dev highway)
