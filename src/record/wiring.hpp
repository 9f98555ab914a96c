#pragma once

#include <memory>
#include <vector>

#include "msg/schema/type_book.hpp"
#include "record/health/wishes.hpp"
#include "record/queue/policy.hpp"
#include "store/write/writer.hpp"
#include "transport/source.hpp"

namespace reel::record {

/// What a session reaches the outside through, apart from its options.
struct Wiring {
  std::vector<std::unique_ptr<transport::Source>> sources;
  store::WriterOptions store;
  Graces graces;
  msg::TypeBook types = msg::TypeBook();
  std::shared_ptr<Patterns> patterns;  ///< Shown the topics that the sources turn down.
  bool remote_control = false;         ///< Whether the session serves `reel status` and `reel ctl`.

  /// Checks `options`, loads their types, and subscribes to the sources that they name. Throws Error.
  static Wiring of(const RecorderOptions& options);
};

}  // namespace reel::record
