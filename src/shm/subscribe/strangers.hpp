#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "os/clock.hpp"
#include "shm/files/folder.hpp"
#include "shm/interest.hpp"

namespace reel::shm {

/// The publishers whose files a consumer may not open. All that it knows of one is the file's name and owner.
class Strangers {
 public:
  struct Stranger {
    std::string file;
    std::string topic;  ///< Empty if unknown.
    std::string type;
    std::string text;  ///< For the user.
  };

  /// Make it before subscribing: what has ended by now owes the consumer nothing.
  explicit Strangers(Folder folder);

  /// For a file that Folder::foreign_owner() knows. Nothing if it is a leftover, or of a topic that is not wanted.
  [[nodiscard]] std::optional<Stranger> meet(const std::string& file, uid_t owner, const Interest& interest);
  /// Those met that have ended since, or can be opened now. It looks only now and then.
  [[nodiscard]] std::vector<Stranger> departed(os::Time now);

 private:
  Folder folder_;
  std::set<std::string> leftovers_;
  std::map<std::string, Stranger> present_;  ///< By file, each with the text for its departure.
  os::Time next_look_;
};

}  // namespace reel::shm
