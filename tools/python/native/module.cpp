// reel._native, of which only Loan and Message are public. reel/_native.pyi has its signatures.

#include <tuple>

#include "bridge.hpp"
#include "msg/cdr/definitions.hpp"
#include "msg/schema/schema.hpp"
#include "sqlite/fork_guard.hpp"
#include "sqlite/vfs/overlay_vfs.hpp"

PYBIND11_MODULE(_native, module) {
  using namespace reel::python;
  // Already now, since the module sqlite3 may share our SQLite.
  reel::sqlite::guard_sqlite_against_forks();
  // Threads in the background would make these on first use, and a child forked just then would wait for ever.
  std::ignore = reel::sqlite::overlay_vfs();
  std::ignore = reel::msg::Schemas::builtin();
  std::ignore = reel::msg::ros2_types();
  std::ignore = reel::msg::earlier_ros2_types();

  module.attr("version") = REEL_VERSION;
  bind_bridge(module);
  bind_publisher(module);
  bind_subscriber(module);
  bind_server(module);
  bind_client(module);
  bind_recorder(module);
  bind_recording(module);
  bind_schema(module);
  bind_streams(module);
  bind_player(module);
}
