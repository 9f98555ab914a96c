#include "export/poses/tf_poses.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "export/poses/tf_history.hpp"
#include "os/error.hpp"

namespace reel::exports {
namespace {

struct Question {
  std::size_t episode = 0;
  double ts = 0;
  std::size_t row = 0;
  Moment arrival;
  const std::string* frame = nullptr;
};

/// In the order in which the history answers. `frames` keeps what they point to.
std::vector<Question> ask(input::Input& input, const std::vector<std::size_t>& places, const TfQuery& query,
                          TfHistory& history, std::set<std::string>& frames) {
  std::vector<Question> questions;
  codec::Decoder decoder({}, codec::Decoder::Jpeg::keep);
  Moment now = history.start();
  TfHistory::Track track;
  const auto reader = input.read({.streams = {input.streams()[places.at(0)].about.name}},
                                 {.set_aside = true, .progress = query.progress});
  while (const store::Item* item = reader->next()) {
    if (std::ranges::count(places, item->key.stream) == 0) continue;
    if (!item->repeat) history.advance(now, item->time);
    const msg::MessageType& type = input.type_of(item->key.stream);
    double ts = item->row->ts;
    // A row has its arrival for a stamp if its message has none.
    if (ts == item->time) ts = history.clock_at(now).time_for(type, ts, os::to_seconds(query.tolerance));
    std::string_view frame = query.frame;
    if (frame.empty() && type.schema() != nullptr) {
      const Row row = reader->load();
      frame = type.stamp(decoder.decode(row.stream, row.codec, row.payload)).frame_id;
    }
    frame = type.tf_frame(frame).substr(0, msg::frame_bytes_max + 1);
    const std::string& kept = *frames.emplace(frame.empty() ? TfOptions().default_frame : std::string(frame)).first;
    questions.push_back({history.episode_of(track, now, ts), ts, questions.size(), now, &kept});
  }
  std::ranges::sort(questions, {}, [](const Question& one) { return std::tie(one.episode, one.ts, one.row); });
  return questions;
}

}  // namespace

std::vector<std::optional<Pose>> poses_from_tf(input::Input& input, const std::vector<std::size_t>& places,
                                               const TfQuery& query) {
  // SQLite's name for a temporary database.
  const sqlite::Database database("", {.access = sqlite::Access::create, .shown_as = "the history of tf"});
  database.execute("BEGIN");
  TfHistory history(input, {.tf = {.tolerance = query.tolerance}}, database, query.progress, query.stream);
  const std::string world = query.world.empty() ? std::string(history.hindsight().best().value_or("")) : query.world;
  if (history.empty() || world.empty()) {
    throw Error(Errc::not_found,
                fmt::format("{} has no tf{}", input.name(),
                            history.empty() ? "; take the poses of its odometry"
                                            : " with a frame `world`, `map` or `odom`; name the world frame"));
  }
  std::set<std::string> frames;
  const std::vector<Question> questions = ask(input, places, query, history, frames);
  std::vector<std::optional<Pose>> poses(questions.size());
  std::string why;
  bool any = false;
  for (const Question& question : questions) {
    msg::TfTree& tree = history.tree_at(question.episode, question.ts, question.arrival);
    poses[question.row] = tree.find(world, *question.frame, question.ts, os::to_seconds(query.tolerance));
    any = any || poses[question.row];
    if (!any && &question == &questions.back()) {
      why = msg::explain_no_path(tree, world, *question.frame, question.ts, query.tolerance);
    }
  }
  if (why.empty()) return poses;
  throw Error(Errc::not_found, fmt::format("the tf of {} gives no row of {} a pose, because {}", input.name(),
                                           os::printable(input.streams()[places[0]].about.name), why));
}

}  // namespace reel::exports
