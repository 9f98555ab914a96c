# Everything but Zenoh comes from the distribution; tools/setup installs it.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

if(REEL_STATIC)
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
  list(APPEND PKG_CONFIG_ARGN --static)
endif()

# Boost is only headers, so a cross build can use the package of the machine that builds.
find_package(Boost 1.81 REQUIRED CONFIG PATHS /usr/lib/${CMAKE_HOST_SYSTEM_PROCESSOR}-linux-gnu/cmake)

if(REEL_STATIC)
  # Debian has no static fmt, so its headers are compiled into one. Compiling them into every source takes half as long
  # again. FMT_SHARED changes nothing here, but with it the compiler cache of an ordinary build serves this one.
  file(CONFIGURE OUTPUT fmt.cpp CONTENT "#include <fmt/format.h>\n")
  add_library(reel_fmt STATIC ${PROJECT_BINARY_DIR}/fmt.cpp)
  target_compile_features(reel_fmt PRIVATE cxx_std_20)
  target_compile_options(reel_fmt PRIVATE -fkeep-inline-functions)
  target_compile_definitions(reel_fmt PRIVATE FMT_HEADER_ONLY INTERFACE FMT_SHARED)
  set(reel_fmt reel_fmt)
else()
  find_package(fmt REQUIRED)
  set(reel_fmt fmt::fmt)
endif()

# Each set is one target, PkgConfig::reel_<set>, and the installed package asks for the same.
set(reel_uring_modules liburing)
set(reel_sqlite_modules sqlite3>=3.37)
set(reel_codecs_modules liblz4 libzstd libturbojpeg libxxhash libdeflate libmd yaml-0.1)
set(reel_png_modules libpng)
pkg_check_modules(reel_uring REQUIRED IMPORTED_TARGET ${reel_uring_modules})
if(REEL_TRANSPORT_ONLY)
  return()
endif()
pkg_check_modules(reel_codecs REQUIRED IMPORTED_TARGET ${reel_codecs_modules})
pkg_check_modules(reel_png REQUIRED IMPORTED_TARGET ${reel_png_modules})
pkg_check_modules(reel_sqlite REQUIRED IMPORTED_TARGET ${reel_sqlite_modules})
find_package(nlohmann_json REQUIRED)

# Defines reel::zenohc if zenoh-c is wanted and found. No distribution has it; tools/setup puts it into reel's cache.
function(reel_find_zenoh)
  # conda-forge has no static zenoh-c. ThreadSanitizer cannot see the synchronisation inside the Rust library, and would
  # report every callback.
  if(NOT REEL_ZENOH OR REEL_STATIC OR REEL_SANITIZE MATCHES thread)
    return()
  endif()
  find_package(zenohc 1.7 CONFIG QUIET HINTS $ENV{XDG_CACHE_HOME}/reel/zenoh $ENV{HOME}/.cache/reel/zenoh)
  if(NOT TARGET zenohc::shared)
    set(advice "zenoh-c 1.7 or later was not found; docs/zenoh.md says how to get it")
    if(NOT REEL_ZENOH STREQUAL AUTO)
      message(FATAL_ERROR "${advice}")
    endif()
    message(NOTICE "Building without Zenoh: ${advice}")
    return()
  endif()
  # A conda prefix has its own libstdc++, libgcc and more, which its place on the run path or the include path would
  # put before the system's. So Zenoh's files alone are copied, and the programs outlive the prefix too.
  get_target_property(library zenohc::shared LOCATION)
  get_target_property(include zenohc::shared INTERFACE_INCLUDE_DIRECTORIES)
  file(GLOB headers ${include}/zenoh*.h)
  set(copy ${PROJECT_BINARY_DIR}/zenoh)
  file(COPY ${library} ${headers} DESTINATION ${copy} FOLLOW_SYMLINK_CHAIN)
  cmake_path(GET library FILENAME name)
  add_library(reel::zenohc SHARED IMPORTED)
  set_target_properties(reel::zenohc PROPERTIES IMPORTED_LOCATION ${copy}/${name} INTERFACE_INCLUDE_DIRECTORIES ${copy})
endfunction()
reel_find_zenoh()

# Defines reel::ddsc if Cyclone DDS is wanted and found. Only 0.10 will do, since src/transport/ros2/dds uses its internals.
function(reel_find_dds)
  # ThreadSanitizer cannot see the library's atomics either.
  if(NOT REEL_ROS2 OR REEL_SANITIZE MATCHES thread)
    return()
  endif()
  pkg_check_modules(reel_dds QUIET IMPORTED_TARGET GLOBAL CycloneDDS>=0.10)
  if(NOT reel_dds_VERSION MATCHES "^0[.]10[.]")
    set(advice "Cyclone DDS 0.10 was not found; install cyclonedds-dev")
    if(NOT REEL_ROS2 STREQUAL AUTO)
      message(FATAL_ERROR "${advice}")
    endif()
    message(NOTICE "Building without DDS: ${advice}")
    return()
  endif()
  add_library(reel::ddsc ALIAS PkgConfig::reel_dds)
endfunction()
reel_find_dds()
