#include "record/admit/schema_check.hpp"

#include <string>

#include <fmt/format.h>

#include "os/error.hpp"

namespace reel::record {

void check_against_schema(const Stream& stream, ByteView payload, Log& log) {
  if (stream.type.schema() == nullptr) return;
  const msg::Value message = stream.type.fields(payload);
  // A type with a notice has said so already.
  if (message.bytes() || !stream.type.notice().empty()) return;
  if (!log.first((message ? "malformed " : "fingerprint ") + stream.stored.name)) return;
  if (const std::string misfit = msg::Value::misfit(*stream.type.schema(), payload); !misfit.empty()) {
    return log(LogLevel::warning,
               fmt::format("{}: a message is no whole {}, since {}. Such messages are kept as they came; if the "
                           "publisher has another version of the type, name the folder of its package among the types",
                           stream.stored.name, os::printable(stream.type.name()), misfit));
  }
  if (message) {
    return log(LogLevel::warning,
               fmt::format("{}: a message is cut short, or its lengths are wrong. Such messages are kept, but "
                           "dimos cannot decode them; check the publisher",
                           stream.stored.name));
  }
  log(LogLevel::warning,
      fmt::format("{}: a message lacks the fingerprint of {}. Such messages are kept and timed by arrival, but dimos "
                  "cannot decode them; if the publisher has another version of the type, name the folder of its .lcm "
                  "file among the types",
                  stream.stored.name, stream.type.name()));
}

}  // namespace reel::record
