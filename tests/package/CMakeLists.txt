# The scripts here check the packages, and .ci/run runs them. These programs are built here too, so that they are linted.
foreach(name records talks)
  add_library(outside_${name} OBJECT EXCLUDE_FROM_ALL outside/${name}.cpp)
  target_link_libraries(outside_${name} PRIVATE reel::reel)
endforeach()

# The check of the folders' order must be able to fail.
function(test_layers name file line expected)
  set(root ${CMAKE_CURRENT_BINARY_DIR}/layers/${name})
  file(WRITE ${root}/src/${file} "#include ${line}\n")
  file(WRITE ${root}/include/reel/play.hpp "")
  add_test(NAME layers.${name} COMMAND ${CMAKE_COMMAND} -DROOT=${root} -P ${PROJECT_SOURCE_DIR}/cmake/CheckLayers.cmake)
  set_tests_properties(layers.${name} PROPERTIES PASS_REGULAR_EXPRESSION "CMake Error.*${expected}")
endfunction()
test_layers(RefusesALaterFolder shm/a.cpp [["record/session.hpp"]] "src/shm/a.cpp has")
test_layers(RefusesSqliteInRpc rpc/deep/a.hpp <sqlite3.h> "src/rpc/deep/a.hpp has")
test_layers(RefusesTheHeaderOfALaterFolder store/a.cpp [["reel/play.hpp"]] "src/store/a.cpp has")
test_layers(RefusesAFolderWithoutAPlace novel/a.cpp <vector> "src/novel has no place")
