#include "record/wiring.hpp"

#include "msg/schema/type_files.hpp"
#include "record/settings.hpp"
#include "transport/table.hpp"

namespace reel::record {

Wiring Wiring::of(const RecorderOptions& options) {
  check(options);
  Wiring wiring{
      .store = {.on_existing = options.on_existing, .keep_backups = options.keep_backups, .storage = options.storage},
      .schemas = msg::load_types(options.types),
      .patterns = std::make_shared<Patterns>(options)};
  shm::Interest interest = interest_with_queues(options);
  interest.on_unwanted = [patterns = wiring.patterns](shm::TopicName name) { patterns->note_unwanted(name); };
  wiring.sources = transport::open_sources(options, interest);
  return wiring;
}

}  // namespace reel::record
