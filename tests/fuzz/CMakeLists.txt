add_custom_target(fuzzers)

# With REEL_LIBFUZZER (the `fuzz` preset) libFuzzer drives a target. Otherwise it is a test over its seeds.
add_library(reel_fuzz_driver OBJECT driver.cpp)
reel_configure(reel_fuzz_driver)
target_link_libraries(reel_fuzz_driver PUBLIC reel_os)
target_compile_definitions(reel_fuzz_driver PRIVATE $<$<BOOL:${REEL_LIBFUZZER}>:REEL_LIBFUZZER>)

# reel_fuzz(name [SOURCES ...] [LIBRARIES ...]) makes the program <name>_fuzz from <name>_fuzz.cpp.
function(reel_fuzz name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_fuzz ${name}_fuzz.cpp ${arg_SOURCES})
  reel_configure(${name}_fuzz)
  target_link_libraries(${name}_fuzz PRIVATE reel_fuzz_driver ${arg_LIBRARIES})
  add_dependencies(fuzzers ${name}_fuzz)
  if(REEL_LIBFUZZER)
    target_link_options(${name}_fuzz PRIVATE -fsanitize=fuzzer)
  else()
    add_test(NAME fuzz.${name} COMMAND ${name}_fuzz)
  endif()
endfunction()

reel_fuzz(codec LIBRARIES reel_codec)
reel_fuzz(datagram LIBRARIES reel_transport)
reel_fuzz(lcm_log LIBRARIES reel_formats)
reel_fuzz(mcap LIBRARIES reel_formats PkgConfig::reel_codecs)
reel_fuzz(message LIBRARIES reel_msg)
reel_fuzz(schema LIBRARIES reel_msg)
reel_fuzz(tags SOURCES ${PROJECT_SOURCE_DIR}/src/store/format/tags.cpp)
