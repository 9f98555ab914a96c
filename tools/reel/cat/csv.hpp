#pragma once

#include <map>
#include <string>
#include <vector>

#include "cat/entry.hpp"

namespace reel::cli {

/// One table, as in RFC 4180, for the flat fields of any number of types. No cell can act as a formula.
class CsvTable {
 public:
  /// Gives the type's flat fields their columns; null stands for messages without a type. Returns the fields that get
  /// none. Call it before header().
  [[nodiscard]] std::vector<std::string> add_type(const msg::Type* type);
  /// Likewise for the fields of one transform, and for each joint that `message` names.
  void add_transforms(const msg::MessageType& type);
  void add_joints(const msg::MessageType& type, ByteView message);
  [[nodiscard]] std::string header() const;
  /// Unless `full`, long text and payloads end early, in `...`. A tf message has a line for each transform. False if a
  /// joint has no column.
  [[nodiscard]] bool append_row(const msg::MessageType& type, const CatEntry& entry, bool full, std::string& out) const;

 private:
  void add_fields(const msg::Type& type, const std::string& prefix, std::vector<std::string>& left_out);
  void add_column(const std::string& name);
  void fill(const msg::Value& value, const std::string& prefix, bool full, std::vector<std::string>& cells) const;

  std::vector<std::string> names_;
  std::map<std::string, std::size_t> columns_;
  std::size_t visited_ = 0;
};

}  // namespace reel::cli
