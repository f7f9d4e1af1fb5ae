# The library, its public headers and a CMake package, which has no dependencies of its own.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tenfold)
install(TARGETS tenfold EXPORT tenfold)
install(DIRECTORY include/tenfold DESTINATION include)
install(EXPORT tenfold NAMESPACE tenfold:: FILE tenfold-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(tenfold-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/tenfold-config-version.cmake DESTINATION ${package_dir})
