// Three passes, with temporary tables between them, so that memory does not grow with the input: the rows say what they
// need, in arrival order; tf answers, in the order of the stamps; and the rules are applied, in arrival order again.

#include "export/poses/repose.hpp"

#include <algorithm>
#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <variant>

#include <fmt/format.h>

#include "export/checks.hpp"
#include "export/poses/subject.hpp"
#include "export/poses/tf_history.hpp"
#include "export/poses/world_frame.hpp"
#include "export/settings.hpp"
#include "input/recording_input.hpp"
#include "msg/tf/pose_rules.hpp"
#include "msg/tf/world_frame.hpp"
#include "os/error.hpp"
#include "os/units.hpp"
#include "store/edit/pose_rewriter.hpp"
#include "store/format/unmet.hpp"
#include "store/format/world_frame.hpp"

namespace reel::exports {
namespace {

/// `frame` is NULL unless tf is to answer. `pose` is the row's, as far as its message alone tells.
constexpr const char* create_tables = R"(
CREATE TEMP TABLE _reel_wanted (
  number INTEGER PRIMARY KEY, subject, id, set_aside, repeat, kept, ts, own_pose, pose, frame, episode, lap, time,
  tf_ts);
CREATE TEMP TABLE _reel_found (number INTEGER PRIMARY KEY, pose))";

class Reposer {
 public:
  Reposer(const store::AtomicOutput& draft, input::Input& input, const ExportOptions& options)
      : options_(options),
        output_(draft.output()),
        input_(input),
        tf_(recorder_options(options, input, output_).tf),
        chosen_(choose_world_frame(input, tf_, options)),
        rows_(draft.path(), {.types = options.types}),
        rewriter_(draft),
        history_(input, options, rewriter_.database(), [this](double done) { show(Pass::read_tf, done); }) {
    if (chosen_) tf_.world_frame = *chosen_;
  }

  std::vector<std::string> run() {
    const sqlite::Database& database = rewriter_.database();
    // A sort is one long step.
    const auto is_stopped = [](void* self) {
      return static_cast<Reposer*>(self)->options_.stop.stop_requested() ? 1 : 0;
    };
    sqlite3_progress_handler(database.get(), 100'000, is_stopped, this);
    database.execute(create_tables);
    for (; own_subjects_ < rows_.streams().size(); ++own_subjects_)
      subjects_.push_back(subject_of(rows_, own_subjects_, options_));
    ask();
    require_unstopped(options_, output_);
    answer();
    apply();
    write_ledger();
    rewriter_.commit();
    return notices();
  }

 private:
  struct Leader {
    std::size_t subject = 0;
    bool is_selected = false;
  };
  enum class Pass { read_tf, ask, answer, apply, end };

  void show(Pass pass, double done) const {
    if (options_.progress) options_.progress((static_cast<int>(pass) + done) / static_cast<int>(Pass::end));
  }
  /// Call it for each row of a pass over the tables.
  void step(Pass pass, std::uint64_t row) const {
    if (row % 4096 == 0) show(pass, static_cast<double>(row) / static_cast<double>(wanted_));
    require_unstopped(options_, output_);
  }

  void ask() {
    sqlite::Statement insert(rewriter_.database(),
                             "INSERT INTO _reel_wanted VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
    // A stream that a rule follows also counts before the window, and where it is not selected.
    const std::map<std::size_t, Leader> leaders = find_leaders();
    const auto outside = leaders.empty() ? nullptr : input_.read({}, {.set_aside = true, .stop = options_.stop});
    const store::Item* other = outside ? outside->next() : nullptr;
    Moment passed;
    Moment now = history_.start();
    const auto progress = [this](double done) { show(Pass::ask, done); };
    const auto reader = rows_.read({}, {.set_aside = true, .stop = options_.stop, .progress = progress});
    while (const store::Item* item = reader->next()) {
      if (!item->repeat) history_.advance(now, item->time);
      for (; other != nullptr && !item->repeat; other = outside->next()) {
        if (!other->repeat) history_.advance(passed, other->time);
        if (!other->repeat && passed > now) break;
        const auto leader = leaders.find(other->key.stream);
        if (leader == leaders.end() || (leader->second.is_selected && other->elapsed >= options_.select.start))
          continue;
        ask_for(leader->second.subject, *outside, *other, passed.lap, insert);
      }
      ask_for(item->key.stream, *reader, *item, now.lap, insert);
    }
  }

  /// By their places in the input.
  std::map<std::size_t, Leader> find_leaders() {
    std::map<std::size_t, Leader> leaders;
    for (std::size_t place = 0; place < input_.streams().size(); ++place) {
      Subject subject = subject_of(input_, place, options_);
      if (subject.followed_as.empty()) continue;
      const auto own = std::span(subjects_).first(own_subjects_);
      leaders[place] = {subjects_.size(), std::ranges::count(own, subject.followed_as, &Subject::followed_as) > 0};
      subjects_.push_back(std::move(subject));
    }
    return leaders;
  }

  void ask_for(std::size_t index, input::Reader& reader, const store::Item& item, std::int64_t lap,
               sqlite::Statement& insert) {
    Subject& subject = subjects_.at(index);
    const double ts = item.cursor != nullptr ? item.cursor->original_ts() : item.row->ts;
    const std::optional<ByteView> message = load(subject, reader, item);
    std::optional<Pose> own_pose;
    std::optional<Pose> pose = item.row->pose;
    std::optional<std::string_view> frame;
    double tf_ts = ts;
    if (message) {
      if (subject.reads_own_pose()) own_pose = subject.type->pose(*message);
      pose = subject.has<pose::Self>() ? own_pose : pose_without_others(subject, *message, ts);
      if (subject.has<pose::Tf>()) {
        const msg::Stamp stamp = subject.type->stamp(*message);
        if (!stamp.ts)
          tf_ts = history_.clock_at({lap, item.time}).time_for(*subject.type, ts, os::to_seconds(tf_.tolerance));
        frame = subject.type->tf_frame(stamp.frame_id).substr(0, msg::frame_bytes_max + 1);
        if (frame->empty()) frame = tf_.default_frame;
      }
    }
    TfHistory::Track alone;  // A repeat's time says nothing of the rows after it.
    const std::uint64_t episode = history_.episode_of(item.repeat ? alone : subject.track, {lap, item.time}, tf_ts);
    insert.run(std::uint64_t{index}, item.key.id, std::int64_t{item.key.set_aside}, std::int64_t{item.repeat},
               std::int64_t{!message}, ts, pack(own_pose), pack(pose), frame, episode, lap, item.time, tf_ts);
    ++wanted_;
  }

  /// Empty if the rule does not need it. Nothing for a row that is to stay as it is.
  std::optional<ByteView> load(const Subject& subject, input::Reader& reader, const store::Item& item) {
    // A new checksum would hide the damage.
    if (item.cursor != nullptr && !item.cursor->matches_pose_checksum()) return std::nullopt;
    if (!subject.reads_messages()) return ByteView();
    const Row row = reader.load();
    if (row.damaged) return std::nullopt;
    try {
      return decoder_.decode(row.stream, row.codec, row.payload);
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  static std::optional<Pose> pose_without_others(Subject& subject, ByteView message, double ts) {
    if (subject.has<pose::Identity>()) return Pose();
    const auto* function = subject.has<pose::Function>();
    try {
      return function != nullptr ? (*function)(message, ts) : std::nullopt;
    } catch (const std::exception& error) {
      subject.blame(
          [&] { return fmt::format("its pose function threw: {}; fix the function", os::printable(error.what())); });
    } catch (...) {
      subject.blame([] { return "its pose function threw; fix the function"; });
    }
    return std::nullopt;
  }

  void answer() {
    sqlite::Statement wanted(rewriter_.database(),
                             "SELECT number, subject, frame, episode, tf_ts, lap, time FROM _reel_wanted "
                             "WHERE frame NOT NULL ORDER BY episode, tf_ts, number");
    sqlite::Statement insert(rewriter_.database(), "INSERT INTO _reel_found VALUES (?, ?)");
    const bool has_world = tf_.world_frame != msg::auto_world_frame;
    for (std::uint64_t row = 0; wanted.next(); ++row) {
      step(Pass::answer, row);
      const double ts = wanted.real(4);
      msg::TfTree& tree = history_.tree_at(wanted.number(3), ts, {wanted.integer(5), wanted.real(6)});
      const std::optional<Pose> pose =
          has_world ? tree.find(tf_.world_frame, wanted.text(2), ts, os::to_seconds(tf_.tolerance)) : std::nullopt;
      if (pose) {
        insert.run(wanted.integer(0), pack(pose));
      } else {
        subjects_[wanted.number(1)].blame(
            [&] { return msg::explain_no_path(tree, tf_.world_frame, wanted.text(2), ts, tf_.tolerance); });
      }
    }
  }

  void apply() {
    sqlite::Statement rows(
        rewriter_.database(),
        "SELECT subject, id, set_aside, repeat, kept, ts, own_pose, coalesce(found.pose, wanted.pose) "
        "FROM _reel_wanted AS wanted LEFT JOIN _reel_found AS found USING (number) ORDER BY number");
    for (std::uint64_t row = 0; rows.next(); ++row) {
      step(Pass::apply, row);
      Subject& subject = subjects_[rows.number(0)];
      const bool is_set_aside = rows.integer(2) != 0;
      const bool is_kept = rows.integer(4) != 0;
      const double ts = rows.real(5);
      const auto* latest = is_kept ? nullptr : subject.has<pose::Latest>();
      std::optional<Pose> pose =
          latest != nullptr ? leaders_.follow(latest->stream, latest->max_age, ts) : unpack(rows.blob(7));
      if (pose && !msg::is_finite(*pose)) pose.reset();
      if (!pose && latest != nullptr && leaders_.find(latest->stream) != nullptr) {
        subject.blame([&] { return leaders_.explain(latest->stream, ts); });
      }
      for (const std::string_view name : subject.followed_as) {
        leaders_.note(name, {.ts = ts, .pose = subject.reads_own_pose() ? unpack(rows.blob(6)) : pose});
      }
      if (rows.number(0) >= own_subjects_) continue;
      const bool missing = !pose && !subject.has<pose::None>();
      if (!is_set_aside && rows.integer(3) == 0) {
        ++subject.rows;
        if (missing) ++subject.missing;
      }
      if (is_kept) {
        ++subject.kept;
      } else if (is_set_aside) {
        rewriter_.set_aside_message(rows.integer(1), pose, missing);
      } else {
        rewriter_.set_row(subject.name, rows.integer(1), pose);
      }
    }
  }

  void write_ledger() {
    rewriter_.drop_events(event_kind::world_frame);
    rewriter_.drop_events(event_kind::pose_optional);
    for (const Subject& subject : std::span(subjects_).first(own_subjects_)) {
      rewriter_.set_poses_missing(subject.name, subject.missing);
      if (subject.pose_optional && subject.missing > 0) rewriter_.add_event(store::poses_optional(subject.name));
    }
    if (tf_.world_frame != msg::auto_world_frame && (!history_.empty() || tf_.world_frame != TfOptions().world_frame)) {
      rewriter_.add_event(store::world_frame_event(tf_.world_frame, 0));
    }
  }

  [[nodiscard]] std::string explain(const Subject& subject) const {
    if (subject.has<pose::Self>()) return msg::explain_no_own_pose(*subject.type);
    if (!subject.reason.empty()) return subject.reason;
    if (const auto* rule = subject.has<pose::Latest>()) {
      return fmt::format("no message of '{}' came before it; check the name, and when that stream starts",
                         os::printable(rule->stream));
    }
    return subject.has<pose::Function>() ? "its pose function gave none that is finite; check the function"
                                         : "it cannot be read; `reel verify` lists any damage";
  }

  [[nodiscard]] std::vector<std::string> notices() const {
    std::vector<std::string> all;
    if (chosen_) all.push_back(store::world_frame_event(*chosen_, 0).text);
    if (chosen_ && history_.hindsight().beats(*chosen_)) {
      all.push_back(msg::explain_late_frame(*history_.hindsight().best(), *chosen_));
    }
    bool lacks_tf = false;
    for (const Subject& subject : std::span(subjects_).first(own_subjects_)) {
      const std::string name = os::printable(subject.name);
      if (subject.kept > 0) {
        all.push_back(fmt::format(
            "{}: no new pose for {}, because of damage or a codec that reel lacks; `reel verify` lists any damage",
            name, os::format_count(subject.kept, "row")));
      }
      if (subject.missing == 0 || subject.pose_optional) continue;
      if (subject.has<pose::Tf>() && history_.empty()) {
        lacks_tf = true;
        continue;
      }
      all.push_back(fmt::format("{}: no pose for {} of {}. One has none because {}", name,
                                os::format_count(subject.missing), os::format_count(subject.rows, "row"),
                                explain(subject)));
    }
    if (lacks_tf) all.emplace_back("rows have no pose, because the input has no tf; choose other rules with --pose");
    return all;
  }

  const ExportOptions& options_;
  std::filesystem::path output_;
  input::Input& input_;
  TfOptions tf_;
  std::optional<std::string> chosen_;  ///< The world frame, if `auto` chose it.
  input::RecordingInput rows_;
  store::PoseRewriter rewriter_;
  TfHistory history_;
  codec::Decoder decoder_{options_.codecs, codec::Decoder::Jpeg::keep};
  /// The draft's streams by their places, and then the input's that a rule follows.
  std::vector<Subject> subjects_;
  std::size_t own_subjects_ = 0;
  std::uint64_t wanted_ = 0;  ///< The rows of that table.
  msg::Leaders leaders_;
};

}  // namespace

std::vector<std::string> repose(const store::AtomicOutput& draft, input::Input& input, const ExportOptions& options) {
  try {
    return Reposer(draft, input, options).run();
  } catch (const Error&) {
    require_unstopped(options, draft.output());
    throw;
  }
}

}  // namespace reel::exports
