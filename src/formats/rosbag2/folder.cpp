// A bag's files, read as one log.

#include <algorithm>
#include <exception>
#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "formats/counting.hpp"
#include "formats/mcap/reader.hpp"
#include "formats/rosbag2/bag.hpp"
#include "formats/rosbag2/bag_files.hpp"
#include "os/error.hpp"
#include "os/units.hpp"

namespace reel::formats {
namespace {

namespace fs = std::filesystem;

/// Each costs a descriptor and its index. The later ones are opened again when a walk gets to them.
constexpr std::size_t open_files_max = 32;

std::unique_ptr<Log> open_file(const fs::path& path, const std::stop_token& stop) {
  return path.extension() == ".db3" ? open_db3(path, stop) : open_mcap(path, stop);
}

class FolderLog final : public Log {
 public:
  FolderLog(const fs::path& path, const std::stop_token& stop) : name_(os::printable(path.native())) {
    BagFiles bag = find_bag_files(path);
    contents_.notices = std::move(bag.notices);
    std::exception_ptr first_failure;
    for (BagFiles::File& file : bag.files) {
      if (stop.stop_requested()) break;
      try {
        if (file.missing.empty()) add_file(file.path, stop);
      } catch (const Error& error) {
        if (error.code() != Errc::damaged) throw;
        if (!first_failure) first_failure = std::current_exception();
        file.missing = os::printable(file.path.native()) + " is empty, or damaged beyond reading";
      }
      if (!file.missing.empty()) holes_.push_back(std::move(file.missing));
    }
    if (files_.empty() && first_failure) std::rethrow_exception(first_failure);
    close_holes(previous_ns_, previous_ns_);
    for (const File& file : files_) contents_.members.push_back(file.path);
    complete_channels(contents_.channels, std::move(bag.metadata.topics));
    for (auto& [key, value] : bag.metadata.notes) contents_.notes[key] = std::move(value);
    if (bag.metadata.messages > messages_ && contents_.damage.empty() && !stop.stop_requested()) {
      contents_.notices.push_back(fmt::format("the metadata.yaml of {} counts {}, but its files hold {}", name_,
                                              os::format_count(*bag.metadata.messages, "message"),
                                              os::format_count(messages_)));
    }
  }

  [[nodiscard]] const Contents& contents() const override { return contents_; }
  [[nodiscard]] std::unique_ptr<Walk> walk(std::stop_token stop) override {
    return std::make_unique<FolderWalk>(*this, std::move(stop));
  }

 private:
  struct File {
    fs::path path;
    std::shared_ptr<Log> log;
    std::vector<std::size_t> places;  ///< Of its channels among the bag's.
  };

  class FolderWalk final : public Walk {
   public:
    FolderWalk(FolderLog& bag, std::stop_token stop) : bag_(bag), stop_(std::move(stop)) {}

    [[nodiscard]] const LogMessage* next() override {
      for (; file_ < bag_.files_.size() && !stop_.stop_requested(); ++file_) {
        File& file = bag_.files_[file_];
        if (!walk_) {
          log_ = file.log ? file.log : std::shared_ptr(open_file(file.path, stop_));
          walk_ = log_->walk(stop_);
          findings_ = 0;
        }
        const LogMessage* message = walk_->next();
        const Contents& contents = log_->contents();
        if (const std::size_t findings = contents.damage.size() + contents.notices.size() + contents.channels.size();
            std::exchange(findings_, findings) != findings) {
          bag_.take_findings(file, contents);
        }
        if (message != nullptr) {
          message_ = *message;
          message_.channel = file.places[message->channel];
          message_.spot.file = static_cast<std::uint32_t>(file_);
          return &message_;
        }
        walk_.reset();
      }
      return nullptr;
    }

    [[nodiscard]] ByteView load(std::size_t bytes) override { return walk_->load(bytes); }

   private:
    FolderLog& bag_;
    std::stop_token stop_;
    std::size_t file_ = 0;
    std::shared_ptr<Log> log_;
    std::unique_ptr<Walk> walk_;
    std::size_t findings_ = 0;
    LogMessage message_;
  };

  void add_file(const fs::path& path, const std::stop_token& stop) {
    const std::shared_ptr<Log> log = open_file(path, stop);
    const Contents& own = log->contents();
    const bool has_messages = std::ranges::any_of(own.channels, [](const Channel& one) { return one.messages > 0; });
    if (has_messages) {
      close_holes(messages_ == 0 ? own.first_ns : previous_ns_, own.first_ns);
      extend(contents_, own, messages_ == 0);
      previous_ns_ = own.last_ns;
    }
    File& file = files_.emplace_back(File{.path = path, .log = files_.size() < open_files_max ? log : nullptr});
    take_findings(file, own);
    for (std::size_t i = 0; i < own.channels.size(); ++i) add_counts(file.places[i], own.channels[i]);
    contents_.metadata.insert(contents_.metadata.end(), own.metadata.begin(), own.metadata.end());
    for (const auto& [key, value] : own.notes) contents_.notes[key] = value;
  }

  template <class Span>
  static void extend(Span& span, const Span& by, bool is_new) {
    span.first_ns = is_new ? by.first_ns : std::min(span.first_ns, by.first_ns);
    span.last_ns = is_new ? by.last_ns : std::max(span.last_ns, by.last_ns);
  }

  void add_counts(std::size_t place, const Channel& own) {
    if (own.messages == 0) return;
    Channel& channel = contents_.channels[place];
    // The totals of some files are no totals.
    if (own.bytes == 0 && own.last_ns == 0) uncounted_.insert(place);
    extend(channel, own, channel.messages == 0);
    channel.messages += own.messages;
    channel.bytes += own.bytes;
    channel.largest_bytes = std::max(channel.largest_bytes, own.largest_bytes);
    if (uncounted_.contains(place)) {
      channel.bytes = channel.largest_bytes = 0;
      channel.first_ns = channel.last_ns = 0;
    }
    messages_ += own.messages;
  }

  /// Takes over the channels, the damage and the notices that are new.
  void take_findings(File& file, const Contents& own) {
    std::set<std::size_t> taken(file.places.begin(), file.places.end());
    while (file.places.size() < own.channels.size()) {
      file.places.push_back(place_of(own.channels[file.places.size()], taken));
      taken.insert(file.places.back());
    }
    for (Damage damage : own.damage) {
      if (!told_.insert(damage.text).second) continue;
      // A file without a whole message knows no time.
      if (damage.last_ts == 0) damage = damage_between(damage.text, previous_ns_, previous_ns_);
      contents_.damage.push_back(std::move(damage));
    }
    for (const std::string& notice : own.notices) {
      if (told_.insert(notice).second) contents_.notices.push_back(notice);
    }
  }

  /// Equal channels of one file stay apart, since they are different publishers.
  std::size_t place_of(const Channel& own, const std::set<std::size_t>& taken) {
    for (auto [at, end] = places_.equal_range(own.topic); at != end; ++at) {
      const Channel& known = contents_.channels[at->second];
      if (!taken.contains(at->second) && known.type == own.type && known.description == own.description) {
        return at->second;
      }
    }
    if (contents_.channels.size() == channels_max) {
      throw Error(Errc::limit_exceeded,
                  fmt::format("{} has more than {} channels; name its files one by one", name_, channels_max));
    }
    contents_.channels.push_back({own.topic, own.type, own.description, own.latched});
    return places_.emplace(own.topic, contents_.channels.size() - 1)->second;
  }

  void close_holes(std::int64_t from_ns, std::int64_t to_ns) {
    for (std::string& hole : holes_) contents_.damage.push_back(damage_between(std::move(hole), from_ns, to_ns));
    holes_.clear();
  }

  std::string name_;
  Contents contents_;
  std::vector<File> files_;
  std::multimap<std::string, std::size_t> places_;  ///< By topic.
  std::set<std::size_t> uncounted_;                 ///< Channels of which some file gave only the count.
  std::set<std::string> told_;
  std::vector<std::string> holes_;  ///< Since the last message, and waiting for the time of the next.
  std::uint64_t messages_ = 0;
  std::int64_t previous_ns_ = 0;
};

}  // namespace

std::unique_ptr<Log> open_bag_folder(const fs::path& path, const std::stop_token& stop) {
  return std::make_unique<FolderLog>(path, stop);
}

}  // namespace reel::formats
