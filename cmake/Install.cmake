# The components `program` and `library`, and CPack's packages of the first.

include(CMakePackageConfigHelpers)

# The archives of the folders, and Zenoh, whose copy must not stand in for the system's.
set(private_folder ${CMAKE_INSTALL_LIBDIR}/reel)

function(reel_install_zenoh component)
  if(TARGET reel::zenohc)
    install(IMPORTED_RUNTIME_ARTIFACTS reel::zenohc LIBRARY DESTINATION ${private_folder} COMPONENT ${component})
  endif()
endfunction()

function(reel_install_program)
  if(TARGET reel::zenohc)
    file(RELATIVE_PATH to_private ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/reel)
    set_property(TARGET reel_program APPEND PROPERTY INSTALL_RPATH $ORIGIN/${to_private})
  endif()
  install(TARGETS reel_program COMPONENT program)
  reel_install_zenoh(program)
  # systemd looks in lib, whatever the architecture. The unit names the program where it is configured to go.
  if(REEL_STATIC)
    set(CMAKE_INSTALL_FULL_BINDIR /usr/bin) # As in the packages.
  endif()
  foreach(unit reel@.service reel-offload@.service)
    configure_file(tools/host/${unit}.in ${unit} @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/${unit} DESTINATION lib/systemd/system COMPONENT program)
  endforeach()
  install(FILES tools/host/reel.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME reel
          COMPONENT program)
  install(FILES tools/host/reel.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT program)
  install(DIRECTORY docs TYPE DOC COMPONENT program)
  install(FILES README.md TYPE DOC COMPONENT program)
endfunction()

# reel_install_library(name pc_name FOLDERS ... REQUIRES ... [LIBS ...]) installs reel::<name> for CMake and pkg-config.
function(reel_install_library name pc_name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "FOLDERS;REQUIRES;LIBS")
  list(TRANSFORM arg_FOLDERS PREPEND reel_ OUTPUT_VARIABLE targets)
  foreach(folder ${arg_FOLDERS})
    set_target_properties(reel_${folder} PROPERTIES EXPORT_NAME internal_${folder})
  endforeach()
  install(TARGETS reel_public_${name} ${targets} EXPORT ${pc_name}-targets
          ARCHIVE DESTINATION ${private_folder} COMPONENT library INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${pc_name}-targets NAMESPACE reel:: DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/reel COMPONENT library)

  list(REVERSE targets)
  list(TRANSFORM targets PREPEND -l)
  string(JOIN " " libs ${targets} ${arg_LIBS})
  string(JOIN ", " requires ${arg_REQUIRES})
  file(RELATIVE_PATH to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/reel.pc.in ${pc_name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${pc_name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT library)
endfunction()

function(reel_install_libraries)
  install(DIRECTORY include/reel TYPE INCLUDE COMPONENT library)
  reel_install_library(transport reel-transport FOLDERS ${transport_folders} REQUIRES fmt ${reel_uring_modules})
  set(zenoh_file "")
  if(TARGET reel::zenohc)
    get_target_property(zenoh_file reel::zenohc IMPORTED_LOCATION)
    cmake_path(GET zenoh_file FILENAME zenoh_file)
    set(zenoh_libs -lzenohc [[-Wl,-rpath,${privatedir}]])
    reel_install_zenoh(library)
  endif()
  set(dds_modules "")
  if(TARGET reel::ddsc)
    set(dds_modules CycloneDDS>=0.10 CycloneDDS<0.11)
  endif()
  list(TRANSFORM dds_modules REPLACE "[<>=]+" " \\0 " OUTPUT_VARIABLE dds_requires) # A .pc file wants the spaces.
  if(NOT REEL_TRANSPORT_ONLY)
    reel_install_library(reel reel
      FOLDERS ${recorder_folders}
      REQUIRES reel-transport sqlite3 ${reel_codecs_modules} ${reel_png_modules} ${dds_requires}
      LIBS ${zenoh_libs})
  endif()
  configure_file(cmake/reel-config.cmake.in reel-config.cmake @ONLY)
  write_basic_package_version_file(reel-config-version.cmake COMPATIBILITY AnyNewerVersion)
  install(FILES ${PROJECT_BINARY_DIR}/reel-config.cmake ${PROJECT_BINARY_DIR}/reel-config-version.cmake
          DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/reel COMPONENT library)
endfunction()

if(REEL_BUILD_PROGRAM)
  reel_install_program()
endif()
if(NOT REEL_STATIC)
  reel_install_libraries()
elseif(REEL_BUILD_PROGRAM)
  # Only a static program, which depends on no other package, suits every distribution.
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_PACKAGE_CONTACT "The reel project")
  set(CPACK_PACKAGE_DESCRIPTION "Records ROS 2, LCM and shared-memory topics into SQLite, and says what it lost.")
  set(CPACK_SYSTEM_NAME linux-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  string(REPLACE aarch64 arm64 CPACK_DEBIAN_PACKAGE_ARCHITECTURE ${CMAKE_SYSTEM_PROCESSOR})
  string(REPLACE x86_64 amd64 CPACK_DEBIAN_PACKAGE_ARCHITECTURE ${CPACK_DEBIAN_PACKAGE_ARCHITECTURE})
  include(CPack)
endif()
