#pragma once

#include "shm/files/folder.hpp"
#include "transport/table.hpp"

namespace reel::transport {

/// A subscription to shared-memory topics. Throws Error.
[[nodiscard]] std::unique_ptr<Source> make_shm_source(shm::Interest interest);
/// A topic has one type at a time here. The first that is opened keeps its name, and others get `/name#type`.
[[nodiscard]] std::unique_ptr<Sink> make_shm_sink();

[[nodiscard]] inline std::string describe_domain() {
  return "the domain " + shm::Folder::from_environment().path().string();
}

inline constexpr Entry shm_entry{
    .id = Transport::shm,
    .name = "shm",
    .open_source = [](const RecorderOptions& /*options*/,
                      const shm::Interest& wanted) { return make_shm_source(wanted); },
    .open_sink = [](const SinkOptions& /*options*/) { return make_shm_sink(); },
    .has_queue = true,
    .places = [](const RecorderOptions& /*options*/) { return std::vector{describe_domain()}; },
    .medium = [] { return "in " + describe_domain(); },
    .check = [] { return std::string("the publishers run as this user, with the same REEL_DOMAIN and /dev/shm"); },
    .list = list_topics};

}  // namespace reel::transport
