#pragma once

#include <map>

#include "export/report/survey.hpp"
#include "msg/schema/type_book.hpp"

namespace reel::exports {

/// Looks at a few messages of each stream, for the clock's skew, the thumbnails and the trajectory. Calls throw Error.
class Sampler {
 public:
  explicit Sampler(const ExportOptions& options)
      : types_(options.types), decoder_(options.codecs, codec::Decoder::Jpeg::keep) {}

  /// Call it for each stream that is to be sampled.
  void add_stream(std::size_t place, const input::Stream& stream);
  /// `reader` stands at `item`, the `index`th of its stream's `result.messages`.
  void sample(input::Reader& reader, const store::Item& item, std::uint64_t index, StreamSurvey& result);
  /// Gives `survey` its trajectory, and the damage that was met.
  void finish(Survey& survey);

 private:
  struct Samples {
    std::string name;
    msg::MessageType type;  ///< Without a schema if the messages cannot be read.
    bool has_own_pose = false;
    bool shows_pictures = false;
    bool stamped = false;
    std::vector<Point> own_path;
    std::vector<Point> row_path;
  };

  void look_inside(Samples& samples, input::Reader& reader, const store::Item& item,
                   std::vector<Thumbnail>* thumbnails);

  msg::TypeBook types_;
  codec::Decoder decoder_;
  std::map<std::size_t, Samples> streams_;
  std::size_t picture_streams_ = 0;
  std::vector<std::string> damage_;
};

}  // namespace reel::exports
