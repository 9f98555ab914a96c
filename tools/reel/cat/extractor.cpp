#include "cat/extractor.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/console.hpp"
#include "codec/picture.hpp"
#include "msg/sensors/unread_pictures.hpp"
#include "os/file/output_file.hpp"
#include "store/format/stream_names.hpp"

namespace reel::cli {

bool Extractor::takes(std::string_view stream, const msg::MessageType& type) {
  if (type.is_cloud()) return !flags_.clouds.empty();
  if (!flags_.takes_pictures()) return false;
  if (type.has_picture()) return true;
  if (const std::string why = msg::why_pictures_are_unread(type); !why.empty() && troubled_.emplace(stream).second) {
    log(LogLevel::error, fmt::format("{}: its images are not written, because {}", stream, why));
  }
  return false;
}

void Extractor::narrow(Selection& selection) {
  const store::SelectionFilter filter(selection);
  input_.require_matches(filter);
  std::vector<store::StreamLabel> taken;
  std::vector<std::string> cameras;
  std::set<std::string> others;
  for (std::size_t place = 0; place < input_.streams().size(); ++place) {
    const input::Stream& stream = input_.streams()[place];
    if (!filter.takes(stream.label())) continue;
    const msg::MessageType& type = input_.type_of(place);
    if ((stream.rows > 0 || type.has_picture() || type.is_cloud()) && takes(stream.about.name, type)) {
      taken.push_back(stream.label());
      if (type.has_picture() && stream.rows > 0 && std::ranges::count(cameras, stream.about.name) == 0)
        cameras.push_back(stream.about.name);
    } else {
      const std::string& topic = stream.about.topic.empty() ? stream.about.name : stream.about.topic;
      others.insert(fmt::format("{}#{}", topic, stream.about.type));
    }
  }
  for (const std::string& pattern : others) {
    // It may fit one that is taken too, as when the streams of two definitions share a topic.
    const store::SelectionFilter fits({.streams = {pattern}});
    const auto is_hit = [&](const store::StreamLabel& stream) { return fits.takes(stream); };
    if (std::ranges::none_of(taken, is_hit)) selection.exclude.push_back(pattern);
  }
  const bool any = flags_.follow || !taken.empty();
  if (!any && !troubled_.empty()) throw Error(Errc::not_found, "no selected stream holds images that reel can write");
  if (!any) {
    throw Error(Errc::not_found, fmt::format("no selected stream holds {}; `reel info` lists the streams' types",
                                             flags_.takes_pictures() ? "images" : "point clouds"));
  }
  if (!flags_.video.empty()) start_video(cameras);
}

void Extractor::start_video(const std::vector<std::string>& cameras) {
  if (cameras.size() > 1) reject(fmt::format("a video shows one camera; name one of {}", fmt::join(cameras, ", ")));
  const std::optional<std::string> shortfall = input::describe_shortfall(input_.ledger());
  video_.emplace(flags_.video, flags_.file, flags_.force, shortfall ? "the recording " + *shortfall : "");
}

void Extractor::write(const msg::MessageType& type, CatEntry& entry) {
  const Row& row = entry.row;
  const std::string stream = store::plain_stream_name(row.stream);  // A file's own word could be a path.
  const std::string name = fmt::format("{}_{:06}", stream, counts_[stream]++);
  std::optional<SensorFile> file;
  std::optional<codec::Picture> frame;
  try {
    const std::optional<msg::Image> image = type.picture(entry.message);
    if (type.is_cloud()) {
      file = to_cloud_file(msg::Cloud(type.cloud(entry.message)));
    } else if (!image) {
      msg::refuse_picture("its message is not a whole image");
    } else if (video_ && !filmed_.empty() && filmed_ != row.stream) {
      msg::refuse_picture("the video shows " + filmed_);
    } else {
      if (!flags_.images.empty()) file = to_image_file(*image);
      if (video_) frame.emplace(*image, codec::Picture::Bayer::develop);
    }
  } catch (const Error& error) {
    entry.problem = fmt::format("{}: {} is not written, because {}; --full shows its bytes", row.stream,
                                type.is_cloud() ? "a cloud" : "an image", error.what());
  }
  if (file) entry.file = save(type.is_cloud() ? flags_.clouds : flags_.images, name, *file);
  if (!frame || !video_) return;
  filmed_ = row.stream;
  video_->add(row, frame->pixels());
}

std::string Extractor::save(const std::filesystem::path& folder, const std::string& name,
                            const SensorFile& file) const {
  const std::filesystem::path path = folder / fmt::format("{}{}", name, file.extension);
  store::AtomicOutput draft(path, {}, flags_.force);
  os::OutputFile output(draft.path(), draft.output());
  output.write(file.content);
  output.flush();
  draft.publish();
  return path.string();
}

}  // namespace reel::cli
