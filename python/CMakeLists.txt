# tenfold._core. It and the library are built in place, so python/ can be put on the path as it is.

find_package(Python 3.12 REQUIRED COMPONENTS Interpreter Development.Module NumPy
             OPTIONAL_COMPONENTS Development.SABIModule)
if(NOT TARGET Python::SABIModule)
  # CMake names this from 3.26 on. Outside Windows it differs in nothing from the plain module.
  add_library(Python::SABIModule ALIAS Python::Module)
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_STRIP_TRAILING_WHITESPACE OUTPUT_VARIABLE nanobind_ROOT)
find_package(nanobind CONFIG REQUIRED)

file(GLOB binding_sources CONFIGURE_DEPENDS bindings/*.cpp random/*.cpp solvers/*.cpp)
nanobind_add_module(_core STABLE_ABI NB_STATIC NOMINSIZE NB_SUPPRESS_WARNINGS ${binding_sources})
# NumPy's wheel carries its distributions as a static library.
find_library(NUMPY_RANDOM_LIBRARY npyrandom REQUIRED NO_DEFAULT_PATH NO_CACHE
             PATHS ${Python_NumPy_INCLUDE_DIRS}/../../random/lib)
file(GLOB random_loops random/source.cpp random/*_distributions.cpp)
set_source_files_properties(${random_loops} PROPERTIES COMPILE_OPTIONS "-O3;-fno-math-errno")
target_link_libraries(_core PRIVATE tenfold_internal ${NUMPY_RANDOM_LIBRARY})
target_include_directories(_core PRIVATE .)
target_include_directories(_core SYSTEM PRIVATE ${Python_NumPy_INCLUDE_DIRS} ${BOOST_INCLUDE_DIR})

set(beside "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>")
set_target_properties(_core PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH ${beside})
if(SKBUILD)
  install(TARGETS _core tenfold LIBRARY DESTINATION tenfold COMPONENT python)
  include(${PROJECT_SOURCE_DIR}/cmake/licences.cmake)
else()
  set_target_properties(_core tenfold PROPERTIES LIBRARY_OUTPUT_DIRECTORY
                                                 ${CMAKE_CURRENT_SOURCE_DIR}/tenfold)
endif()
