#pragma once

#include <map>
#include <string>
#include <vector>

#include "export/report/survey.hpp"
#include "export/report/tf_path.hpp"

namespace reel::exports {

/// For the tf stream at `place`.
[[nodiscard]] msg::Hold hold_of(input::Input& input, std::size_t place);

/// Looks at a few messages of each stream, for the clock's skew, the thumbnails and the trajectory. Calls throw Error.
class Sampler {
 public:
  Sampler(input::Input& input, const ExportOptions& options)
      : input_(input), decoder_(options.codecs, codec::Decoder::Jpeg::keep) {}

  /// Call it for each stream that is to be sampled.
  void add_stream(std::size_t place);
  /// `reader` stands at `item`, the `index`th of its stream's `result.messages`.
  void sample(input::Reader& reader, const store::Item& item, std::uint64_t index, StreamSurvey& result);
  /// Gives `survey` its trajectory, the damage that was met, and what could not be decoded or shown.
  void finish(Survey& survey);

 private:
  struct Samples {
    std::string name;
    msg::MessageType type;  ///< Without a schema if the messages cannot be read.
    bool has_own_pose = false;
    bool shows_pictures = false;
    bool stamped = false;
    bool stamped_on_arrival = false;  ///< As in a bag that a script wrote.
    msg::Hold hold = msg::Hold::briefly;
    std::string notice;
    std::vector<Point> own_path;
    std::vector<Point> row_path;
  };

  void look_inside(Samples& samples, input::Reader& reader, const store::Item& item,
                   std::vector<Thumbnail>* thumbnails);

  input::Input& input_;
  codec::Decoder decoder_;
  std::map<std::size_t, Samples> streams_;
  std::size_t picture_streams_ = 0;
  std::vector<std::string> damage_;
  TfPath tf_path_;
};

}  // namespace reel::exports
