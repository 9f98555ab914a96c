// Which file goes next, and when one is tried again.

#include "fleet/offload.hpp"

#include <algorithm>
#include <chrono>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "fleet/courier.hpp"
#include "fleet/keys.hpp"
#include "fleet/stopping.hpp"
#include "fleet/walk.hpp"
#include "os/error.hpp"
#include "store/files/durable_files.hpp"
#include "store/files/output_lock.hpp"
#include "store/files/part_names.hpp"

namespace reel::fleet {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

constexpr os::Duration scan_interval = 1s;
constexpr os::Duration pause_max = 30s;
/// For a file that has a fault of its own, which takes a person to mend.
constexpr os::Duration retry_interval = 10min;
/// After so many failures of the remote in a row, the fault may lie with the file, or be no passing one.
constexpr int attempts = 3;

struct Job {
  [[nodiscard]] auto order() const {
    return std::tuple(failures / attempts, !is_marked, first_ts, std::string_view(about->facts.recording),
                      about->facts.number);
  }

  Stamp stamp;
  std::optional<Manifest> about;  ///< Unset if the file cannot be read.
  bool is_marked = false;
  double first_ts = 0;  ///< Of its recording.
  bool is_done = false;
  bool is_live = false;
  os::Time due;
  int failures = 0;  ///< Of the remote, after it had answered.
  bool was_excused = false;
  std::string fault;
};

class Offloader {
 public:
  explicit Offloader(const OffloadOptions& options)
      : options_(options),
        path_(store::resolve(options.path)),
        courier_(options, result_,
                 [this](std::string_view step, double share, std::uint64_t sent) { show(step, share, sent); }) {
    result_.remote = courier_.remote().name();
  }

  Offloaded run() && {
    require_sense();
    try {
      options_.follow ? follow() : go_through();
    } catch (const Error& error) {
      if (error.code() != Errc::stopped) throw;
      last_fault_ = error.what();
      // It has no list of the files yet, and must not pass for having found none.
      if (is_scanning_ && !options_.follow) result_.left.push_back({path_, last_fault_});
    }
    for (const auto& [file, job] : jobs_) {
      if (!job.is_done && !job.is_live) result_.left.push_back({file, job.fault.empty() ? last_fault_ : job.fault});
    }
    for (const auto& [folder, fault] : refused_) result_.left.push_back({folder, fault});
    return std::move(result_);
  }

 private:
  void require_sense() const {
    std::error_code ignored;
    const bool is_folder = fs::is_directory(path_, ignored);
    if (is_folder && !names_remote(options_.remote)) {
      const fs::path below = store::resolve(options_.remote).lexically_relative(path_);
      if (!below.empty() && *below.begin() != "..") {
        throw Error(Errc::invalid_argument,
                    fmt::format("{} lies inside {}, which is to be offloaded; name a folder elsewhere", result_.remote,
                                os::printable(path_.native())));
      }
    }
    if (is_folder || sqlite::is_present(path_) || store::stands_for_parts(path_)) return;
    if (store::Receipts(path_.parent_path()).id_under(store::name_of_part(path_).value_or(path_))) return;
    const std::string shown = without_keys(options_.path.native());
    if (!options_.follow) store::fail_to("offload", shown, ENOENT);
    options_.log(LogLevel::warning,
                 os::printable(shown) + " does not exist yet; check the path, unless a recorder will make it");
  }

  void go_through() {
    // A recorder that renames or replaces a file meanwhile calls for another look, but must not keep us here for ever.
    for (int round = 0; round < attempts && (round == 0 || std::exchange(has_missed_, false)); ++round) {
      scan();
      for (const fs::path& file : queue()) {
        // Once more for a passing fault. The next file then shows whether the fault is this one's alone.
        while (!work_on(file) && failures_in_row_ < attempts && jobs_.at(file).failures < 2) pause();
        if (failures_in_row_ >= attempts) return;
      }
    }
    for (const auto& [file, job] : jobs_) {
      if (job.is_live) options_.log(LogLevel::info, job.fault);
    }
  }

  void follow() {
    options_.log(LogLevel::info, fmt::format("ready; offloading {} to {} as its files close",
                                             os::printable(without_keys(path_.native())), result_.remote));
    for (;;) {
      scan();
      const std::vector<fs::path> files = queue();
      // Files that are there already take no time, and are not worth a scan each.
      scan_at_ = os::Clock::now() + scan_interval;
      auto file = files.begin();
      while (file != files.end() && os::Clock::now() < scan_at_ && work_on(*file)) ++file;
      if (file != files.end() && failures_in_row_ > 0) pause();
      if (file != files.end()) continue;
      done_bytes_ = 0;
      options_.progress({});
      rest_until(scan_at_, options_.stop);
    }
  }

  void pause() const {
    const auto after = [](int failures) { return scan_interval * (1 << std::clamp(failures - 1, 0, 8)); };
    // A remote that answers and then refuses costs the robot a reading of the whole file each time.
    const os::Duration length = std::max(std::min(after(failures_in_row_), pause_max), after(refusals_in_row_));
    rest_until(os::Clock::now() + length, options_.stop);
  }

  void scan() {
    is_scanning_ = true;
    std::map<fs::path, std::string> refused;
    std::map<fs::path, Job> jobs;
    const auto refuse = [&](const fs::path& folder, const Error& error) {
      if (!refused_.contains(folder)) options_.log(LogLevel::warning, error.what());
      refused[folder] = error.what();
    };
    // A long upload may keep us from seeing a new recording before `--keep` begins on it.
    std::error_code ignored;
    const bool follows_folder = options_.follow && fs::is_directory(path_, ignored);
    const auto announce = [&](const fs::path& folder) {
      if (follows_folder && announced_.insert(folder).second) store::Receipts(folder).announce("");
    };
    announce(path_);
    for (const fs::path& file : find_files(path_, refuse)) {
      if (part_of_manifest(file)) continue;
      heed(options_.stop);
      announce(file.parent_path());
      auto known = jobs_.extract(file);
      Job& job = known ? jobs.insert(std::move(known)).position->second : jobs[file];
      const Stamp stamp = Stamp::of(file);
      if (stamp != job.stamp || job.is_live || (!job.about && job.due <= os::Clock::now())) look(file, stamp, job);
    }
    jobs_ = std::move(jobs);
    refused_ = std::move(refused);
    is_scanning_ = false;
    firsts_.clear();
    for (const auto& [file, job] : jobs_) {
      if (!job.about) continue;
      const Manifest*& first = firsts_[key_of(file, *job.about)];
      if (first == nullptr || job.about->facts.number < first->facts.number) first = &*job.about;
    }
    for (auto& [file, job] : jobs_) job.first_ts = job.about ? firsts_.at(key_of(file, *job.about))->start_ts : 0;
  }

  static fs::path key_of(const fs::path& file, const Manifest& about) {
    return about.facts.recording.empty() ? file : file.parent_path() / store::plain_file_name(about.facts.recording);
  }

  void look(const fs::path& file, const Stamp& stamp, Job& job) {
    job = {.stamp = stamp, .fault = std::move(job.fault)};
    try {
      Manifest& about = job.about.emplace(look_at(file));
      job.is_marked = std::ranges::count(about.report.events, event_kind::mark, &RunEvent::kind) > 0;
      job.fault.clear();
      if (!about.facts.recording.empty()) store::Receipts(file.parent_path()).announce(about.facts.recording);
      about.report = {};  // There may be thousands.
    } catch (const Error& error) {
      fail(file, job, error);
    }
  }

  /// The files that are due, the most urgent first.
  std::vector<fs::path> queue() {
    std::vector<const std::pair<const fs::path, Job>*> due;
    waiting_bytes_ = 0;
    for (const auto& entry : jobs_) {
      const Job& job = entry.second;
      if (!job.about || job.is_done || job.is_live || job.due > os::Clock::now()) continue;
      due.push_back(&entry);
      waiting_bytes_ += job.stamp.bytes;
    }
    std::ranges::stable_sort(due, {}, [](const auto* entry) { return entry->second.order(); });
    std::vector<fs::path> files(due.size());
    std::ranges::transform(due, files.begin(), [](const auto* entry) { return entry->first; });
    return files;
  }

  /// False if the remote has failed.
  bool work_on(const fs::path& file) {
    Job& job = jobs_.at(file);
    if (!job.about) return true;
    file_ = file;
    try {
      courier_.deliver(file, *job.about, *firsts_.at(key_of(file, *job.about)));
      job.is_done = true;
      job.stamp = Stamp::of(file);  // It may have been recovered.
      if (std::exchange(failures_in_row_, 0) > 0) excuse_failures();
    } catch (const RemoteError& error) {
      if (courier_.had_link()) ++job.failures;
      refusals_in_row_ = courier_.had_link() ? refusals_in_row_ + 1 : 0;
      job.fault = last_fault_ = error.what();
      // An outage may last for days.
      if (failures_in_row_++ % 120 == 0)
        options_.log(LogLevel::warning, job.fault + (options_.follow ? ". It will be tried again" : ""));
      return false;
    } catch (const Error& error) {
      if (error.code() == Errc::stopped) throw;
      fail(file, job, error);
      has_missed_ = has_missed_ || job.is_live;
    }
    waiting_bytes_ -= std::min(waiting_bytes_, job.about->bytes);
    done_bytes_ += job.about->bytes;
    return true;
  }

  /// The remote works again, so the files that it failed on get their places back, unless that has not helped before.
  void excuse_failures() {
    options_.log(LogLevel::info, result_.remote + " works again");
    scan_at_ = {};
    refusals_in_row_ = 0;
    for (auto& [file, job] : jobs_) {
      if (std::exchange(job.failures, 0) >= attempts && std::exchange(job.was_excused, true)) {
        job.due = os::Clock::now() + retry_interval;
      }
    }
  }

  void fail(const fs::path& file, Job& job, const Error& error) const {
    job.is_live = error.code() == Errc::in_use || Stamp::of(file).inode != job.stamp.inode;
    job.due = os::Clock::now() + retry_interval;
    if (std::exchange(job.fault, error.what()) != job.fault && !job.is_live) options_.log(LogLevel::warning, job.fault);
  }

  void show(std::string_view step, double share, std::uint64_t sent) const {
    const std::uint64_t bytes = done_bytes_ + waiting_bytes_;
    options_.progress({step, file_, share, std::min(done_bytes_ + sent, bytes), bytes});
  }

  const OffloadOptions& options_;
  fs::path path_;
  Offloaded result_;
  Courier courier_;
  std::map<fs::path, Job> jobs_;
  std::map<fs::path, const Manifest*> firsts_;  ///< Each recording's earliest part, in `jobs_`.
  std::map<fs::path, std::string> refused_;
  std::set<fs::path> announced_;
  fs::path file_;
  os::Time scan_at_;
  std::uint64_t done_bytes_ = 0;
  std::uint64_t waiting_bytes_ = 0;
  int failures_in_row_ = 0;
  int refusals_in_row_ = 0;  ///< The last of those, in which the remote had answered.
  bool has_missed_ = false;
  bool is_scanning_ = false;
  std::string last_fault_;
};

}  // namespace

Offloaded offload(const OffloadOptions& options) { return Offloader(options).run(); }

}  // namespace reel::fleet
