#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include <dds/dds.h>

namespace reel::transport::dds {

/// True in a child that was forked after a Participant had been made. It has Cyclone's locks without its threads, so it
/// must call nothing of Cyclone's.
[[nodiscard]] bool inherited() noexcept;
/// Throws Error if so.
void refuse_inherited();

/// Returns `result`, which is a handle or a count. If it is negative, throws Error: "DDS cannot `what`: ...".
dds_return_t checked(dds_return_t result, std::string_view what);

using QosPointer = std::unique_ptr<dds_qos_t, void (*)(dds_qos_t*)>;
[[nodiscard]] inline QosPointer make_qos() { return {dds_create_qos(), dds_delete_qos}; }

/// A member of the domain that the environment names, as a ROS 2 node would be. Destroying it deletes all that was made
/// under it. Those of one process and domain share sockets and threads, and the configuration of the first. Cyclone's
/// threads block every signal.
class Participant {
 public:
  /// Of Cyclone's warnings, a participant is told so many different ones.
  static constexpr std::size_t warnings_max = 32;

  /// `warn` gets Cyclone's warnings, ready to print, on any thread but one at a time. It must not call Cyclone. Throws
  /// Error.
  explicit Participant(std::function<void(std::string)> warn);
  Participant(const Participant&) = delete;
  Participant& operator=(const Participant&) = delete;
  ~Participant();

  [[nodiscard]] dds_entity_t get() const noexcept { return participant_; }

 private:
  class Membership;
  std::unique_ptr<Membership> membership_;
  dds_entity_t participant_ = 0;
};

}  // namespace reel::transport::dds
