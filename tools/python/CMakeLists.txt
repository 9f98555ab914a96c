if(NOT REEL_BUILD_PYTHON STREQUAL AUTO)
  set(required REQUIRED)
endif()
find_package(Python 3.10 ${required} COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  find_package(pybind11 2.10 ${required} CONFIG)
endif()
if(NOT pybind11_FOUND)
  return()
endif()

file(GLOB native CONFIGURE_DEPENDS native/*.cpp)
Python_add_library(reel_python MODULE WITH_SOABI ${native})
reel_configure(reel_python)
target_link_libraries(reel_python PRIVATE reel::reel reel_config pybind11::headers)
# Another extension in the process may have its own fmt or Asio.
target_link_options(reel_python PRIVATE LINKER:--exclude-libs,ALL)
# A RUNPATH would hide the interpreter's own RPATH. In a conda environment we would then load the system's libstdc++ and
# SQLite, and every module imported after us would get those older ones.
target_link_options(reel_python PRIVATE LINKER:--disable-new-dtags)
set_source_files_properties(native/module.cpp PROPERTIES COMPILE_DEFINITIONS REEL_VERSION="${PROJECT_VERSION}")

# With links to the sources beside the module, the build's `python` folder works on PYTHONPATH.
set(package ${PROJECT_BINARY_DIR}/python/reel)
set_target_properties(reel_python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package} CXX_VISIBILITY_PRESET hidden INSTALL_RPATH $ORIGIN)
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS reel/*.py reel/dimos)
foreach(source ${sources})
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()

install(TARGETS reel_python LIBRARY DESTINATION reel COMPONENT python EXCLUDE_FROM_ALL)
if(TARGET reel::zenohc)
  install(IMPORTED_RUNTIME_ARTIFACTS reel::zenohc LIBRARY DESTINATION reel COMPONENT python EXCLUDE_FROM_ALL)
endif()
