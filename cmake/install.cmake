# Install rules for the libraries, with pkg-config files and a CMake package that work wherever the tree is moved.

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/minigpt)
set(pc_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH pc_libdir ${pc_dir} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH pc_includedir ${pc_dir} ${CMAKE_INSTALL_FULL_INCLUDEDIR})

get_property(libraries GLOBAL PROPERTY MINIGPT_LIBRARIES)
set(packages_by_library "")
foreach(name IN LISTS libraries)
  foreach(kind IN LISTS MINIGPT_LIBRARY_KINDS)
    install(TARGETS ${name}_${kind} EXPORT ${name}-${kind})
    install(EXPORT ${name}-${kind} NAMESPACE minigpt:: DESTINATION ${package_dir})
  endforeach()

  get_property(description TARGET ${name}_objects PROPERTY MINIGPT_DESCRIPTION)
  get_property(packages TARGET ${name}_objects PROPERTY MINIGPT_PACKAGES)
  get_property(link_items TARGET ${name}_objects PROPERTY MINIGPT_LINK_ITEMS)
  list(REMOVE_DUPLICATES packages)
  # The dependencies' flags are written out. Under Requires.private, pkg-config would want their .pc files even for
  # shared linking.
  set(static_flags "")
  foreach(package IN LISTS packages)
    get_property(flags TARGET MinigptDependency::${package} PROPERTY MINIGPT_STATIC_FLAGS)
    list(APPEND static_flags ${flags})
  endforeach()
  list(APPEND static_flags ${link_items})
  list(JOIN static_flags " " static_flags)
  list(JOIN packages " " packages)
  string(APPEND packages_by_library "minigpt_import(${name} ${packages})\n")
  set(requires minigpt)
  list(REMOVE_ITEM requires ${name})
  configure_file(${CMAKE_CURRENT_LIST_DIR}/minigpt.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

configure_file(${CMAKE_CURRENT_LIST_DIR}/minigpt-config.cmake.in minigpt-config.cmake @ONLY)
# A project that asks for an older version is compiled against this one, so only the API need be compatible.
write_basic_package_version_file(minigpt-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/minigpt-config.cmake ${PROJECT_BINARY_DIR}/minigpt-config-version.cmake
  ${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake DESTINATION ${package_dir})
install(DIRECTORY include/minigpt TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_CONTACT "The libminigpt authors")
  set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  include(CPack)
endif()
