// Following the built-in topics, on which Cyclone tells of nodes and endpoints.
#pragma once

#include <exception>
#include <memory>

#include <dds/dds.h>

#include "transport/ros2/dds/participant.hpp"

namespace reel::transport::dds {

/// Cyclone calls `on_news` once at a time. `context` must outlive the participant. Throws Error.
inline void follow(dds_entity_t participant, dds_entity_t topic, dds_on_data_available_fn on_news, void* context) {
  const std::unique_ptr<dds_listener_t, void (*)(dds_listener_t*)> listener(dds_create_listener(context),
                                                                            dds_delete_listener);
  dds_lset_data_available(listener.get(), on_news);
  checked(dds_create_reader(participant, topic, nullptr, listener.get()), "follow discovery");
}

/// Shows `use` each piece of `News` that waits, with its dds_sample_info_t. False if `use` has thrown.
template <class News, class Use>
[[nodiscard]] bool take_all(dds_entity_t reader, Use use) noexcept {
  bool whole = true;
  dds_sample_info_t info;
  for (void* loan = nullptr; dds_take(reader, &loan, &info, 1, 1) == 1; loan = nullptr) {
    try {
      use(*static_cast<const News*>(loan), info);
    } catch (const std::exception&) {
      whole = false;
    }
    dds_return_loan(reader, &loan, 1);
  }
  return whole;
}

}  // namespace reel::transport::dds
