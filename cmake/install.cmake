include(CMakePackageConfigHelpers)

install(TARGETS edgewise EXPORT edgewise)
install(DIRECTORY include/edgewise TYPE INCLUDE)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/edgewise)
install(EXPORT edgewise NAMESPACE edgewise:: FILE edgewiseConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(edgewiseConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/edgewiseConfigVersion.cmake DESTINATION ${package_dir})

# Relative, so that `cmake --install --prefix` may move it.
file(RELATIVE_PATH to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(CONFIGURE OUTPUT edgewise.pc @ONLY CONTENT [[
Name: edgewise
Description: Fast, safe sparse kernels for graph learning
Version: @PROJECT_VERSION@
Cflags: -I${pcfiledir}/@to_include@
Libs: -L${pcfiledir}/.. -ledgewise
]])
install(FILES ${PROJECT_BINARY_DIR}/edgewise.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
