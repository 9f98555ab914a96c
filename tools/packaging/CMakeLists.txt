# What only the packages' programs have. Other builds know these targets too, so that they are linted.

add_executable(reel_launcher EXCLUDE_FROM_ALL launcher.cpp)
reel_configure(reel_launcher)
add_library(reel_name_service OBJECT EXCLUDE_FROM_ALL name_service.cpp)
reel_configure(reel_name_service)
if(NOT REEL_STATIC OR NOT TARGET reel::ddsc)
  return()
endif()

get_target_property(program_libraries reel_program LINK_LIBRARIES)
target_link_libraries(reel_program PRIVATE reel_name_service)
if(NOT TARGET reel::zenohc_for_full)
  return()
endif()

# The full tarball's program: the static one's objects and archives, with Zenoh and a shared glibc. The sources that the
# static build left out come before the archives, so the linker never takes zenoh/absent.cpp from those.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/transport/*.cpp)
get_target_property(compiled reel_transport SOURCES)
list(REMOVE_ITEM sources ${compiled})
list(FILTER sources EXCLUDE REGEX "/absent.cpp$")
add_library(reel_with_zenoh OBJECT EXCLUDE_FROM_ALL ${sources})
reel_configure(reel_with_zenoh)
set_target_properties(reel_with_zenoh PROPERTIES POSITION_INDEPENDENT_CODE ON) # As elsewhere, for the compiler cache.
target_link_libraries(reel_with_zenoh PRIVATE reel_transport reel_formats Boost::headers reel::zenohc_for_full)

find_package(CLI11 REQUIRED) # Its target is known only in the folder that found it.
add_executable(reel_full EXCLUDE_FROM_ALL $<TARGET_OBJECTS:reel_program>)
add_dependencies(reel_full reel_program reel_launcher)
target_link_libraries(reel_full PRIVATE reel_with_zenoh ${program_libraries})
# Instead of -static. The map tells tools/package whose licences belong in the tarball.
set_target_properties(reel_full PROPERTIES SKIP_BUILD_RPATH ON
  LINK_OPTIONS "-static-libstdc++;${reel_package_link_options};LINKER:-Map=${PROJECT_BINARY_DIR}/reel_full.map")
