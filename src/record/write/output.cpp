#include "record/write/output.hpp"

#include <algorithm>
#include <thread>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "os/causes.hpp"
#include "os/error.hpp"
#include "record/parts/earlier_poses.hpp"
#include "sqlite/sidecars.hpp"
#include "store/files/backups.hpp"
#include "store/format/event_kinds.hpp"

namespace reel::record {

Output::Output(const RecorderOptions& options, const store::WriterOptions& store_options, Handover& handover, Log& log)
    : options_(options),
      handover_(handover),
      log_(log),
      host_monitor_(options, handover, log),
      files_(options, store_options),
      pose_resolver_(options.tf, log),
      closer_(options, files_, handover, log, [this](const std::exception& error) { fail(error); }) {
  // Before the writer may lock it.
  const bool replacing = options.on_existing == OnExisting::replace_streams;
  const std::filesystem::path earlier = files_.taken_up().value_or(files_.name());
  if ((!replacing && options.on_existing != OnExisting::append) || !sqlite::is_present(earlier)) return;
  try {
    take_up_poses(earlier, replacing, pose_resolver_);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the writer says what is wrong with a file that it adds to.
  }
}

void Output::announce() const {
  for (const std::filesystem::path& backup : files_.backups()) {
    log_(LogLevel::info, fmt::format("the existing file is now {}", os::printable(backup.string())));
  }
  if (!options_.keep_backups || options_.on_existing != OnExisting::backup) return;
  constexpr std::size_t named_max = 3;
  std::vector<std::string> names;
  for (const auto& folder : store::backed_up_parts(files_.name()))
    names.push_back(os::printable(folder.filename().native()));
  if (names.empty()) return;
  const std::string text = fmt::format(
      "--keep-backups has no effect on the folders of runs in parts ({}{}); delete those that you no longer need",
      fmt::join(std::span(names).first(std::min(names.size(), named_max)), ", "),
      names.size() > named_max ? fmt::format(" and {} more", names.size() - named_max) : "");
  log_(LogLevel::warning, text);
  std::ignore = handover_.commands.note({.kind = event_kind::unmet, .text = text});
}

void Output::work(const Job& job) {
  try {
    try_work(job);
  } catch (const std::exception& error) {
    fail(error);
  }
  if (job.kind != Job::Kind::close) return;
  pose_resolver_.finish();
  take_pose_events();
}

void Output::take_pose_events() {
  for (RunEvent& event : pose_resolver_.take_events()) host_monitor_.events().add(std::move(event));
}

void Output::look(const store::DiskUse& disk, const Report& report) {
  host_monitor_.check_clock();
  host_monitor_.take_orders(orders_);
  std::optional<Error> reason = host_monitor_.check_space(disk, report, closer_.retention().bytes());
  if (!reason) return;
  cut_short_ = std::move(reason);
  handover_.state.stop();
}

PartOrders Output::take_orders_up_to(std::uint64_t arrival) {
  const auto later = std::ranges::find_if(orders_, [&](const auto& order) { return order->arrival > arrival; });
  PartOrders taken(orders_.begin(), later);
  orders_.erase(orders_.begin(), later);
  return taken;
}

bool Output::wait_out_lock(const std::function<store::Commit()>& attempt) const {
  for (;; std::this_thread::sleep_for(Cadence::lock_retry)) {
    const bool last_try = handover_.queue.progress().rows_abandoned;
    if (attempt() == store::Commit::done) return true;
    if (last_try) return false;
  }
}

void Output::fail(const std::exception& error) {
  const auto* ours = dynamic_cast<const Error*>(&error);
  handover_.state.fail(
      ours != nullptr
          ? *ours
          : Error(Errc::write_failed, fmt::format("cannot write {}: {}", options_.output.string(), error.what())));
  handover_.queue.abandon_rows(cause::write_failed);
  handover_.state.stop();
}

}  // namespace reel::record
