#include "status/recorders.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/domain.hpp"
#include "os/error.hpp"
#include "os/units.hpp"
#include "reel/rpc_client.hpp"
#include "rpc/server_file.hpp"

namespace reel::cli {
namespace {

namespace fs = std::filesystem;

/// How surely `which` means it: 2 by its process id or its path, 1 by its file's name alone, 0 not at all.
int likeness(const FoundRecorder& recorder, const std::string& which) {
  if (which.empty() || which == std::to_string(recorder.pid)) return 2;
  if (!recorder.answer) return 0;
  std::error_code ignored;
  const fs::path path = fs::weakly_canonical(fs::absolute(config::expand_home(which)), ignored);
  if (path == recorder.answer->output || path == recorder.answer->status.file) return 2;
  return which == recorder.answer->output.filename() ? 1 : 0;
}

std::string explain(const Error& error, std::uint64_t pid, os::Duration timeout) {
  if (error.code() == Errc::no_space || error.code() == Errc::busy) {
    return fmt::format("shared memory is too full to ask it; free some, or stop it with `kill {}`", pid);
  }
  if (error.code() != Errc::timeout) return error.what();
  return fmt::format("it has not answered in {}; if it is suspended, `kill -CONT {}` wakes it",
                     os::format_duration(timeout), pid);
}

}  // namespace

Bytes call_recorder(const std::string& name, std::string_view method, std::string_view text, os::Duration timeout) {
  try {
    return Client(name).call(method, std::as_bytes(std::span(text)), timeout);
  } catch (const RemoteError& error) {
    const bool is_mistake =
        error.type() == to_string(Errc::invalid_argument) || error.type() == to_string(Errc::too_large);
    throw Error(is_mistake ? Errc::invalid_argument : Errc::remote, std::string(error.message()));
  }
}

std::vector<FoundRecorder> find_recorders(const std::string& which, os::Duration timeout) {
  std::vector<FoundRecorder> all;
  for (const std::string& name : rpc::ServerFile::names(shm::Folder::from_environment())) {
    if (!name.starts_with(record::remote_prefix)) continue;
    FoundRecorder recorder{.name = name};
    std::from_chars(name.data() + record::remote_prefix.size(), name.data() + name.size(), recorder.pid);
    try {
      recorder.answer = record::status_from_wire(call_recorder(name, "status", {}, timeout));
    } catch (const Error& error) {
      if (error.code() == Errc::no_server || error.code() == Errc::server_died) continue;
      recorder.problem = explain(error, recorder.pid, timeout);
    }
    all.push_back(std::move(recorder));
  }
  int best = 0;
  for (const FoundRecorder& recorder : all) best = std::max(best, likeness(recorder, which));
  std::erase_if(
      all, [&](const FoundRecorder& one) { return best > 0 ? likeness(one, which) < best : one.answer.has_value(); });
  std::ranges::sort(all, {}, &FoundRecorder::pid);
  return all;
}

std::string no_recorder_text(const std::string& which) {
  return fmt::format("no recorder{} is running in {}; check that it has this user and this REEL_DOMAIN",
                     which.empty() ? "" : fmt::format(" '{}'", os::printable(which)), describe_domain());
}

}  // namespace reel::cli
