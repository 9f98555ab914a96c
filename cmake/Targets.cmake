# How every target of the project is compiled.

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

if(REEL_STATIC)
  # Pages of up to 64 KiB can map it. Unused sections include SQLite's and Asio's calls that would load libraries.
  set(reel_package_link_options LINKER:-z,max-page-size=65536,--gc-sections)
  add_link_options(-static ${reel_package_link_options})
endif()

if(REEL_SANITIZE)
  add_compile_options(-fsanitize=${REEL_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${REEL_SANITIZE})
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  if(REEL_SANITIZE MATCHES address AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    # As with GCC. Its stacks on the heap are slow, and grow where tests check that memory stays level.
    add_compile_options(-fsanitize-address-use-after-return=never)
  endif()
  if(REEL_PRECOMPILED_DIR)
    include(${CMAKE_CURRENT_LIST_DIR}/Precompiled.cmake)
    reel_precompile(-fsanitize=${REEL_SANITIZE} -D_GLIBCXX_ASSERTIONS)
    add_compile_options(${reel_precompiled})
  endif()
  if(REEL_SANITIZE MATCHES thread AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # Asio and the doorbell use fences. Ours only order a store before a load, which no race report depends on.
    add_compile_options(-Wno-tsan)
  endif()
endif()

# Gives `target` the language level, the warnings and the private headers under src/.
function(reel_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                       PRIVATE ${PROJECT_SOURCE_DIR}/src)
  # Options are structs filled with designated initialisers, which -Wextra takes for missing fields.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
                                           -Wno-missing-field-initializers)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # GCC 12 reports overlapping copies inside std::string that cannot happen.
    target_compile_options(${target} PRIVATE -Wno-restrict)
  endif()
  if(REEL_WERROR)
    target_compile_options(${target} PRIVATE -Werror)
  endif()
  target_link_libraries(${target} PRIVATE ${reel_fmt})
endfunction()

# reel_library(name SOURCES ... [PUBLIC libraries...] [PRIVATE libraries...]) makes the static library reel_<name>.
function(reel_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(reel_${name} STATIC ${arg_SOURCES})
  reel_configure(reel_${name})
  set_target_properties(reel_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(reel_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()

# reel_folder([WITHOUT pattern] [PUBLIC libraries...] [PRIVATE libraries...]) makes that library of every source under the
# current folder, and names it after the folder.
function(reel_folder)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" WITHOUT "")
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  if(arg_WITHOUT)
    list(FILTER sources EXCLUDE REGEX "${arg_WITHOUT}")
  endif()
  reel_library(${name} SOURCES ${sources} ${arg_UNPARSED_ARGUMENTS})
endfunction()

# reel_public_target(name libraries...) makes reel::<name>, which is all that a user links.
function(reel_public_target name)
  add_library(reel_public_${name} INTERFACE)
  target_link_libraries(reel_public_${name} INTERFACE ${ARGN})
  set_target_properties(reel_public_${name} PROPERTIES EXPORT_NAME ${name})
  add_library(reel::${name} ALIAS reel_public_${name})
endfunction()

# Fails the build if a folder of src/ includes what it must not know.
function(reel_check_layers)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS src/*.cpp src/*.hpp include/*.hpp)
  set(script ${PROJECT_SOURCE_DIR}/cmake/CheckLayers.cmake)
  add_custom_command(OUTPUT layers.checked DEPENDS ${files} ${script} COMMENT "Checking the order of the folders"
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -P ${script}
    COMMAND ${CMAKE_COMMAND} -E touch layers.checked)
  add_custom_target(reel_layers DEPENDS layers.checked)
  add_dependencies(reel_os reel_layers)
endfunction()
