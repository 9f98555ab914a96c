#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "os/clock.hpp"
#include "reel/selection.hpp"

namespace reel::store {

/// What a pattern can call a stream.
struct StreamLabel {
  std::string_view name;
  std::string_view topic;  ///< Empty if dimos wrote it.
  std::string_view type;
};

/// Whether `text` is the stream's name or topic, letter for letter.
[[nodiscard]] bool names_stream(std::string_view text, const StreamLabel& stream);

/// Applies a Selection.
class SelectionFilter {
 public:
  /// Throws Error(invalid_argument) for a window that can hold nothing.
  explicit SelectionFilter(Selection selection);

  [[nodiscard]] bool takes(const StreamLabel& stream) const;
  /// Throws Error(not_found) if a pattern matches none of the streams of `file`.
  void require_matches(std::span<const StreamLabel> streams, const std::string& file) const;

  /// A notice for each pattern to exclude that matches none of them.
  [[nodiscard]] std::vector<std::string> idle_excludes(std::span<const StreamLabel> streams) const;

  [[nodiscard]] bool has_window() const { return selection_.start.count() > 0 || selection_.duration; }
  [[nodiscard]] os::Duration start() const { return selection_.start; }
  [[nodiscard]] bool is_early(os::Duration elapsed) const { return elapsed < selection_.start; }
  [[nodiscard]] bool is_late(os::Duration elapsed) const {
    return selection_.duration && elapsed - selection_.start >= *selection_.duration;
  }
  /// How much of the window lies before `elapsed`; 0 if it has no end.
  [[nodiscard]] double share_before(os::Duration elapsed) const;

 private:
  Selection selection_;
};

}  // namespace reel::store
