#include "fleet/remote.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fleet/keys.hpp"
#include "fleet/stopping.hpp"
#include "os/error.hpp"
#include "os/program.hpp"
#include "os/text.hpp"
#include "store/files/durable_files.hpp"
#include "store/files/output_lock.hpp"
#include "store/files/receipts.hpp"

namespace reel::fleet {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;
using nlohmann::json;

constexpr int folder_not_found = 3;  // rclone's exit status.

/// Follows rclone's log, whose lines are JSON, but for the last words of versions before 1.68.
class LogReader {
 public:
  void read(const os::Program& program, const Remote::Progress& progress) {
    const std::string text = program.said(offset_);
    for (std::size_t at = 0, end = 0; (end = text.find('\n', at)) != std::string::npos; at = end + 1) {
      offset_ += end + 1 - at;
      const std::string line = text.substr(at, end - at);
      const json entry = json::parse(line, nullptr, false);
      if (!entry.is_object()) {
        const std::size_t start = line.find("Failed to ");
        failure_ = start != std::string::npos ? line.substr(start) : fmt::format("{} {}", failure_, line);
      } else if (entry.contains("stats")) {
        if (progress) progress(entry["stats"].value("bytes", std::uint64_t{0}));
      } else if (entry.value("level", "") != "debug") {
        failure_ = entry.value("msg", "");
      }
    }
  }

  [[nodiscard]] const std::string& failure() const { return failure_; }

 private:
  std::uint64_t offset_ = 0;
  std::string failure_;
};

/// rclone's own would try a dead link for many minutes, and ask for a password.
std::vector<std::string> defaults() {
  return {"RCLONE_RETRIES=1", "RCLONE_LOW_LEVEL_RETRIES=3", "RCLONE_CONTIMEOUT=20s", "RCLONE_TIMEOUT=2m",
          "RCLONE_ASK_PASSWORD=false",
          // From 1.63 on, it would leave a file of a new name behind each time that it is killed.
          "RCLONE_INPLACE=true"};
}

template <typename Read>
auto read_json(const std::string& text, const Read& read) {
  try {
    return read(json::parse(text));
  } catch (const json::exception&) {
    throw RemoteError(Errc::system, "cannot understand rclone's answer; install rclone 1.60 or later");
  }
}

}  // namespace

bool names_remote(std::string_view text) {
  const std::size_t mark = text.find_first_of(":,/");
  return mark != std::string_view::npos && text[mark] != '/' && text.find(':') != std::string_view::npos;
}

Remote::Remote(const std::string& text, std::stop_token stop, std::uint64_t bytes_per_s)
    : text_(names_remote(text) ? text : store::resolve(text).native()),
      name_(os::printable(names_remote(text) ? without_keys(text) : text_)),
      stop_(std::move(stop)),
      bytes_per_s_(bytes_per_s) {
  if (!names_remote(text)) features_ = {.renames = true, .root = text_};
  const os::Program is_installed({"rclone", "version"}, "rclone");
}

std::string Remote::name_of(const std::string& path) const { return store::path_under(name_, path); }

std::string Remote::at(const std::string& path) const { return store::path_under(text_, path); }

std::string Remote::run(Call call) {
  std::vector<std::string> command{"rclone", "--use-json-log", "--progress=false", "--interactive=false"};
  if (bytes_per_s_ > 0) command.push_back(fmt::format("--bwlimit={}B", bytes_per_s_));
  command.insert(command.end(), call.command.begin(), call.command.end());
  command.emplace_back("--");
  command.insert(command.end(), call.operands.begin(), call.operands.end());
  os::Program rclone(std::move(command), "rclone", {.input = call.input, .defaults = defaults()});
  LogReader log;
  const os::Time started = os::Clock::now();
  while (!rclone.status()) {
    const os::Time now = os::Clock::now();
    rest_until(now + std::clamp<os::Duration>((now - started) / 20, 2ms, 200ms), stop_);
    log.read(rclone, call.progress);
  }
  const int status = rclone.status().value_or(0);
  if (status == 0) return rclone.printed();
  log.read(rclone, {});
  std::string cause(os::trimmed(without_keys(log.failure(), text_)));
  std::ranges::replace(cause, '\n', ' ');
  if (!WIFEXITED(status)) cause = fmt::format("it died of the signal {}", WTERMSIG(status));
  throw RemoteError(WIFEXITED(status) && WEXITSTATUS(status) == folder_not_found ? Errc::not_found : Errc::system,
                    fmt::format("cannot {} {} (rclone: {}); check the link, and the remote's name, keys and free space",
                                call.verb, name_of(call.path), os::printable(cause.substr(0, 600))));
}

const Remote::Features& Remote::features() {
  if (features_) return *features_;
  return features_.emplace(read_json(run({"reach", "", {"backend", "features"}, {text_}}), [](const json& about) {
    Features features{.renames = about.at("Features").value("Move", false)};
    if (about.at("Features").value("IsLocal", false)) features.root = about.at("Root").get<std::string>();
    return features;
  }));
}

std::optional<Listing> Remote::list(const std::string& folder, bool recursive) {
  Call call{"list", folder, {"lsjson", "--files-only", "--no-modtime", "--no-mimetype"}, {at(folder)}};
  if (recursive) call.command.emplace_back("--recursive");
  try {
    return read_json(run(std::move(call)), [](const json& files) {
      Listing listing;
      for (const json& file : files) listing[file.at("Path")] = file.at("Size");
      return listing;
    });
  } catch (const RemoteError& error) {
    if (error.code() != Errc::not_found) throw;
    return std::nullopt;
  }
}

std::string Remote::read(const std::string& path) { return run({"read", path, {"cat"}, {at(path)}}); }

std::string Remote::md5(const std::string& path) {
  constexpr std::size_t digits = 32;
  const std::string about =
      run({"check", path, {"lsjson", "--stat", "--hash-type=md5", "--no-modtime", "--no-mimetype"}, {at(path)}});
  const std::string stored =
      read_json(about, [](const json& file) { return file.value("Hashes", json::object()).value("md5", ""); });
  if (!stored.empty()) return os::lower_case(stored);
  return run({"read back", path, {"hashsum", "md5", "--download"}, {at(path)}}).substr(0, digits);
}

void Remote::fetch(const std::string& pattern, std::uint64_t bytes_max, const fs::path& folder) {
  run({"read",
       "",
       {"copy", "--include=" + pattern, fmt::format("--max-size={}B", bytes_max), "--transfers=32", "--no-check-dest",
        "--use-server-modtime"},
       {text_, folder.native()}});
}

void Remote::put(int fd, const std::string& path, const Progress& progress) {
  // By its descriptor, since the file may be renamed or deleted meanwhile, and rclone recodes some names.
  run({"write",
       path,
       {"copyto", "--copy-links", "--ignore-times", "--stats=500ms", "--stats-log-level=NOTICE"},
       {"/proc/self/fd/0", at(path)},
       fd,
       progress});
}

void Remote::put(std::string_view text, const std::string& path) {
  const os::Fd fd(::memfd_create("manifest", MFD_CLOEXEC));
  if (!fd) throw os::system_error("cannot hold a manifest");
  os::write_at(fd.get(), os::bytes_of(text), 0);
  put(fd.get(), path);
}

void Remote::move(const std::string& from, const std::string& to) {
  run({"write", to, {"moveto", "--ignore-times"}, {at(from), at(to)}});
}

void Remote::remove(const std::string& path) { run({"delete", path, {"deletefile"}, {at(path)}}); }

std::optional<fs::path> Remote::local(const std::string& path) {
  const std::optional<fs::path>& root = features().root;
  return root ? std::optional(*root / path) : std::nullopt;
}

void Remote::sync(const std::string& path) {
  const std::optional<fs::path> file = local(path);
  if (!file) return;
  store::sync_path(*file);
  // rclone may have made any of the folders above it. One that we may not read it has not made.
  for (fs::path folder = file->parent_path(); ::access(folder.c_str(), R_OK | W_OK) == 0;
       folder = folder.parent_path()) {
    store::sync_path(folder);
    if (folder == folder.parent_path()) break;
  }
}

}  // namespace reel::fleet
