# Precompiles cmake/precompiled.hpp into REEL_PRECOMPILED_DIR, with Clang, which then takes a third of the time.
# target_precompile_headers() would put the checkout's path into the result, and no other clone could use the compiler cache.

# reel_precompile(flags...) sets `reel_precompiled` to the options that use it. `flags` are those of every source.
function(reel_precompile)
  set(header ${REEL_PRECOMPILED_DIR}/precompiled.hpp)
  file(COPY ${PROJECT_SOURCE_DIR}/cmake/precompiled.hpp DESTINATION ${REEL_PRECOMPILED_DIR})
  set(shared -fPIC -DFMT_SHARED -DGTEST_HAS_PTHREAD=1)
  execute_process(
    COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 ${ARGN} ${shared} -fpch-instantiate-templates -Xclang -fno-pch-timestamp
            -x c++-header ${header} -o ${header}.pch
    WORKING_DIRECTORY ${REEL_PRECOMPILED_DIR} COMMAND_ERROR_IS_FATAL ANY)
  set(reel_precompiled ${shared} "SHELL:-include-pch '${header}.pch'" PARENT_SCOPE)
endfunction()
