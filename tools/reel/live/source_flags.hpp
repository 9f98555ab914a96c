#pragma once

#include <vector>

#include "cli/command.hpp"
#include "record/record_flags.hpp"
#include "reel/recorder_options.hpp"

namespace reel::cli {

/// Those of `record`'s flags that say where to listen and how to read what is heard.
class SourceFlags {
 public:
  /// `own`, and then these flags, whose setters refer to this object.
  [[nodiscard]] std::vector<Option> after(std::vector<Option> own);
  /// Only `from`, `types` and the transports' settings differ from the defaults. Logs those without effect. Throws
  /// Error.
  [[nodiscard]] RecorderOptions options() const;

 private:
  RecordFlags flags_;
};

}  // namespace reel::cli
