# The wheel carries the licence of each library that is linked into it, from that library's package.

set(licence_folder ${SKBUILD_METADATA_DIR}/licenses)

# The patterns name Debian's file and Homebrew's. The first that exists is taken.
function(tenfold_licence name)
  file(GLOB found ${ARGN})
  if(NOT found)
    message(FATAL_ERROR "The wheel must carry the licence of ${name}, which is at none of ${ARGN}")
  endif()
  list(GET found 0 first)
  file(REAL_PATH ${first} first)
  install(FILES ${first} DESTINATION ${licence_folder} RENAME ${name}.txt COMPONENT python)
endfunction()

set(docs /usr/share/doc)
set(brew /opt/homebrew/opt)
tenfold_licence(llvm ${docs}/llvm-${LLVM_VERSION_MAJOR}-dev/copyright ${brew}/llvm*/LICENSE.TXT)
tenfold_licence(zstd ${docs}/libzstd-dev/copyright ${brew}/zstd/LICENSE)
tenfold_licence(fmt ${docs}/libfmt-dev/copyright ${brew}/fmt/LICENSE*)
tenfold_licence(xxhash ${docs}/libxxhash-dev/copyright ${brew}/xxhash/LICENSE)
tenfold_licence(boost ${docs}/libboost1*-dev/copyright ${brew}/boost/LICENSE*)
tenfold_licence(highway ${docs}/libhwy-dev/copyright ${brew}/highway/LICENSE)
tenfold_licence(nanobind ${NB_DIR}-*.dist-info/licenses/LICENSE)
tenfold_licence(numpy ${Python_NumPy_INCLUDE_DIRS}/../../../numpy-*.dist-info/licenses/LICENSE.txt)
tenfold_licence(numpy-random ${Python_NumPy_INCLUDE_DIRS}/../../random/LICENSE.md)

# Debian's files refer to this text, and do not repeat it.
install(FILES /usr/share/common-licenses/Apache-2.0 DESTINATION ${licence_folder} OPTIONAL
        COMPONENT python)

# nanobind bundles this library, whose licence is only in the comment that opens its header.
file(READ ${NB_DIR}/ext/robin_map/include/tsl/robin_map.h header)
string(FIND "${header}" "#ifndef" end)
string(SUBSTRING "${header}" 0 ${end} notice)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/robin-map.txt "${notice}")
tenfold_licence(robin-map ${CMAKE_CURRENT_BINARY_DIR}/robin-map.txt)
