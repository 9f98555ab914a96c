#include "status/recorders.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/format.h>

#include "config/values.hpp"
#include "os/error.hpp"
#include "os/text.hpp"
#include "os/units.hpp"
#include "reel/rpc_client.hpp"
#include "rpc/server_file.hpp"
#include "transport/shm/entry.hpp"

namespace reel::cli {
namespace {

namespace fs = std::filesystem;

/// Every recorder that has a server, not yet asked anything.
std::vector<FoundRecorder> listed_recorders() {
  std::vector<FoundRecorder> all;
  for (const std::string& name : rpc::ServerFile::names(shm::Folder::from_environment())) {
    if (!name.starts_with(record::remote_prefix)) continue;
    all.push_back({.name = name});
    std::from_chars(name.data() + record::remote_prefix.size(), name.data() + name.size(), all.back().pid);
  }
  return all;
}

fs::path resolve(const std::string& which) {
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(config::expand_home(which), ignored), ignored);
}

/// The recorder that is meant, if the servers' names leave no doubt. It need not answer first, so the order is there
/// before a recorder that is stopped goes on.
std::optional<FoundRecorder> choose_by_name(const std::string& which) {
  const fs::path path = resolve(which);
  std::vector<FoundRecorder> exact;
  std::vector<FoundRecorder> alike;
  for (const FoundRecorder& one : listed_recorders()) {
    if (!record::is_timed(one.name)) return std::nullopt;
    if (which.empty() || which == std::to_string(one.pid) || record::records_to(one.name, path)) exact.push_back(one);
    if (record::records_to(one.name, which)) alike.push_back(one);
  }
  const std::vector<FoundRecorder>& best = exact.empty() ? alike : exact;
  return best.size() == 1 ? std::optional(best[0]) : std::nullopt;
}

/// How surely `which` means it: 2 by its process id or its path, 1 by its file's name alone, 0 not at all.
int likeness(const FoundRecorder& recorder, const std::string& which) {
  if (which.empty() || which == std::to_string(recorder.pid)) return 2;
  if (!recorder.answer) return 0;
  const fs::path path = resolve(which);
  if (path == recorder.answer->output || path == recorder.answer->status.file) return 2;
  return which == recorder.answer->output.filename() ? 1 : 0;
}

std::string explain(const Error& error, std::uint64_t pid, os::Duration timeout) {
  if (error.code() == Errc::no_space || error.code() == Errc::busy) {
    return fmt::format("shared memory is too full to ask the recorder; free some, or stop the recorder with `kill {}`",
                       pid);
  }
  if (error.code() != Errc::timeout) return error.what();
  return fmt::format("no answer came in {}; if the recorder is suspended, `kill -CONT {}` wakes it",
                     os::format_duration(timeout), pid);
}

Bytes call_recorder(const std::string& name, std::string_view method, std::string_view text, os::Duration timeout) {
  try {
    return Client(name).call(method, os::bytes_of(text), timeout);
  } catch (const RemoteError& error) {
    const bool is_mistake =
        error.type() == to_string(Errc::invalid_argument) || error.type() == to_string(Errc::too_large);
    throw Error(is_mistake ? Errc::invalid_argument : Errc::remote, std::string(error.message()));
  }
}

}  // namespace

std::vector<FoundRecorder> find_recorders(const std::string& which, os::Duration timeout) {
  std::vector<FoundRecorder> all;
  for (FoundRecorder& recorder : listed_recorders()) {
    try {
      recorder.answer = record::status_from_wire(call_recorder(recorder.name, "status", {}, timeout));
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
  return fmt::format(
      "no recorder{} is running in {}; run this command as the recorder's user, with the recorder's REEL_DOMAIN",
      which.empty() ? "" : fmt::format(" '{}'", os::printable(which)), transport::describe_domain());
}

FoundRecorder choose_recorder(const std::string& which, os::Duration timeout) {
  if (std::optional<FoundRecorder> named = choose_by_name(which)) return *std::move(named);
  std::vector<FoundRecorder> found = find_recorders(which, std::min<os::Duration>(timeout, std::chrono::seconds(5)));
  if (found.empty()) throw Error(Errc::not_found, no_recorder_text(which));
  if (found.size() == 1 && found[0].answer) return std::move(found[0]);
  if (found.size() == 1) throw Error(Errc::timeout, fmt::format("the recorder {}: {}", found[0].pid, found[0].problem));
  std::string list;
  for (const FoundRecorder& one : found) {
    list += fmt::format("{}{} ({})", list.empty() ? "" : ", ", one.pid,
                        one.answer ? one.answer->output.native() : "no answer");
  }
  config::reject(fmt::format("several recorders are running: {}; name one with --recorder", list));
}

Bytes give_order(const FoundRecorder& recorder, const record::RemoteOrder& order, os::Duration timeout) {
  try {
    if (!record::is_timed(recorder.name)) return call_recorder(recorder.name, order.action, order.text, timeout);
    return call_recorder(recorder.name, order.action + std::string(record::timed_suffix), to_wire(order), timeout);
  } catch (const Error& error) {
    if (error.code() == Errc::server_died) {
      throw Error(error.code(), "the recorder ended without answering; see its log, or run `reel info` on its file");
    }
    if (error.code() != Errc::timeout) throw;
    throw Error(error.code(),
                fmt::format("the {} is not done after {}, but may still happen; see `reel status`. If the "
                            "recorder is suspended, `kill -CONT {}` wakes it",
                            order.action, os::format_duration(timeout), recorder.pid));
  }
}

}  // namespace reel::cli
