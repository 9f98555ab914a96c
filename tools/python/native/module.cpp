// reel._native, which only the package's own modules use. reel/_native.pyi has its signatures.

#include "bridge.hpp"

PYBIND11_MODULE(_native, module) {
  using namespace reel::python;
  module.attr("version") = REEL_VERSION;
  bind_bridge(module);
  bind_publisher(module);
  bind_subscriber(module);
  bind_server(module);
  bind_client(module);
  bind_recorder(module);
  bind_recording(module);
}
