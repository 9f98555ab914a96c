#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "export/poses/tf_history.hpp"

namespace reel::exports {

/// A stream whose rows get new poses, or whose messages give them.
struct Subject {
  std::string name;
  const msg::MessageType* type = nullptr;
  const PoseRule* rule = nullptr;  ///< Never null.
  bool pose_optional = false;
  std::vector<std::string_view> followed_as;
  TfHistory::Track track;
  std::uint64_t rows = 0;
  std::uint64_t missing = 0;
  std::uint64_t kept = 0;  ///< Rows whose messages cannot be read.
  std::string reason;      ///< Why one has no pose.

  template <typename Rule>
  [[nodiscard]] const Rule* has() const {
    return std::get_if<Rule>(rule);
  }
  [[nodiscard]] bool reads_own_pose() const { return type->has_pose() && (has<pose::Self>() || !followed_as.empty()); }
  [[nodiscard]] bool reads_messages() const {
    return reads_own_pose() || has<pose::Function>() || (has<pose::Tf>() && type->schema() != nullptr);
  }
  void blame(const std::function<std::string()>& explain) {
    if (reason.empty()) reason = explain();
  }
};

/// The stream at `place`, with the rule that a recorder would give it. It borrows from both. Throws Error.
[[nodiscard]] Subject subject_of(input::Input& input, std::size_t place, const ExportOptions& options);

}  // namespace reel::exports
