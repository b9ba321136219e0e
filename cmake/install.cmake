include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/lapse)

install(DIRECTORY include/lapse TYPE INCLUDE)
install(TARGETS lapse lapse_static lapse_shared EXPORT lapse)
get_property(parts GLOBAL PROPERTY LAPSE_PARTS)
foreach(part ${parts})
  install(TARGETS lapse_${part} EXPORT lapse)
  configure_file(cmake/lapse-part.pc.in lapse-${part}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/lapse-${part}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
install(EXPORT lapse NAMESPACE lapse:: FILE lapse-config.cmake DESTINATION ${package_dir})
if(TARGET lapse_cli)
  install(TARGETS lapse_cli)
endif()

write_basic_package_version_file(lapse-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/lapse-config-version.cmake DESTINATION ${package_dir})

# Paths are relative to the file itself, since the prefix may be chosen at install time.
file(RELATIVE_PATH includedir_from_libdir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/lapse.pc.in lapse.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/lapse.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
