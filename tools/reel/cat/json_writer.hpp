#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "msg/schema/value.hpp"

namespace reel::cli {

/// Appends JSON to a text. Not through Json, which builds a tree and takes several times as long for each of a million
/// messages.
class JsonWriter {
 public:
  /// Unless `full`, long arrays are shortened.
  JsonWriter(bool full, std::string& out) : full_(full), out_(out) {}

  JsonWriter& raw(std::string_view json) {
    out_ += json;
    return *this;
  }
  /// `name` is an identifier, and an object is open.
  JsonWriter& key(std::string_view name);
  /// Tabs and line ends stay what they are. Other control characters and invalid UTF-8 read as \xNN.
  JsonWriter& string(std::string_view text);
  JsonWriter& number(std::string_view text);
  JsonWriter& real(double value);
  /// The fields of a whole message, as an object.
  void structure(const msg::Value& value);

 private:
  void separate();
  void element(const msg::Field& field, const msg::Value& value);
  void array(const msg::Field& field, msg::Value rest, const msg::Value& owner);
  void rows(const msg::Field& field, msg::Value& rest, std::span<const std::size_t> sizes);

  bool full_;
  std::string& out_;
};

}  // namespace reel::cli
