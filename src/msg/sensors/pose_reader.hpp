#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "msg/schema/schema.hpp"
#include "msg/tf/tf_tree.hpp"
#include "reel/bytes.hpp"

namespace reel::msg {

/// Reads the pose that messages of one type hold. It borrows the type. Const calls may come from several threads.
///
/// A pose is a struct with a `position` or `translation` (x, y, z) and an `orientation` or `rotation` (x, y, z, w). The
/// message's own is the least deeply nested one outside any array; among those a field called `pose` wins, and then
/// the first. A tf message holds one if it has a single transform.
class PoseReader {
 public:
  /// Nothing if the type has no pose.
  [[nodiscard]] static std::optional<PoseReader> of(const Type& type);

  /// Nothing if `message` is malformed or of another type. The numbers may be NaN or infinite.
  [[nodiscard]] std::optional<Pose> read(ByteView message) const noexcept;

 private:
  PoseReader(const Type& type, std::vector<std::string_view> path) : type_(&type), path_(std::move(path)) {}

  const Type* type_;
  std::vector<std::string_view> path_;  // Field names.
};

/// Adds the transforms of a tf message, of `type`, up to the first malformed one. `arrival` stands in for a zero stamp.
void add_transforms(TfTree& tree, const Type& type, ByteView message, double arrival);

}  // namespace reel::msg
