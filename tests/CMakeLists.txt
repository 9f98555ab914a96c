find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

set(REEL_SHARED_DIR ${PROJECT_SOURCE_DIR}/../shared CACHE PATH "Folder with dimos/, the files written by real dimos")

reel_library(test_support
  SOURCES support/main.cpp support/process.cpp support/support.cpp
  PUBLIC reel_os GTest::gmock rapidcheck rt util)
target_include_directories(reel_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})

reel_library(test_allocations SOURCES support/allocations.cpp PUBLIC reel_test_support)
if(REEL_SANITIZE MATCHES thread AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  target_link_options(reel_test_allocations INTERFACE -fno-sanitize-link-c++-runtime) # Its operator new is not weak.
endif()

# reel_test(name SOURCES ... LIBRARIES ...) makes the program <name>_test. Each of its cases is a CTest test that runs
# in a process of its own.
function(reel_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_test ${arg_SOURCES})
  reel_configure(${name}_test)
  target_compile_options(${name}_test PRIVATE -O0) # Optimising test code is slow, and tests nothing more.
  target_link_libraries(${name}_test PRIVATE reel_test_support ${arg_LIBRARIES})
  # The timeout only ends a hang: emulation and the sanitizers make the longest tests take minutes.
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}. NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       PROPERTIES TIMEOUT 600 ENVIRONMENT REEL_SHARED_DIR=${REEL_SHARED_DIR})
endfunction()

# reel_runnable(variable target) sets `variable` to a path that a test can execute: in a cross build, a script that has the
# emulator run the program, since the kernel may know of no way to.
function(reel_runnable variable target)
  set(path $<TARGET_FILE:${target}>)
  if(CMAKE_CROSSCOMPILING_EMULATOR)
    file(GENERATE OUTPUT ${path}-emulated CONTENT "#!/bin/bash\nexec ${CMAKE_CROSSCOMPILING_EMULATOR} '${path}' \"$@\"\n"
         FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
    string(APPEND path -emulated)
  endif()
  set(${variable} ${path} PARENT_SCOPE)
endfunction()
reel_runnable(program reel_program)

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
