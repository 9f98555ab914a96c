#pragma once

#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "msg/cdr/types/type_source.hpp"
#include "msg/schema/description.hpp"
#include "msg/schema/type_files.hpp"
#include "reel/bytes.hpp"

namespace reel::msg {

/// Chooses the definition of a ROS 2 stream, for a TypeBook.
class Ros2Finder {
 public:
  /// Checks the files that the user has asked for. Throws Error.
  explicit Ros2Finder(const TypeFiles& files);

  /// As MessageType takes them. The types live as long as the finder.
  struct Found {
    std::vector<const Type*> versions;
    std::string notice;
  };
  [[nodiscard]] Found find(std::string_view name, const Description& description, ByteView sample);

 private:
  struct Choice {
    Found found;
    bool is_guess = false;           ///< Neither the stream nor the user has vouched for the versions.
    const Type* if_empty = nullptr;  ///< Takes the place of a notice if a message turns out to have no fields.
  };
  class Search;

  std::deque<TypeSource> sources_;  // Those of `--types`, those beside `.lcm` files, and then each installation.
  std::deque<Schemas> assembled_;
  std::map<std::tuple<std::string, std::string, std::string, std::string>, Choice> chosen_;
};

}  // namespace reel::msg
