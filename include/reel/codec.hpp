#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "reel/bytes.hpp"

namespace reel {

/// Turns a message into the bytes that are stored, and back. Derive from it to supply your own.
/// The recorder calls encode() from several pool threads at once, also for messages of one stream.
/// Whatever is given a codec shares its ownership. The views are valid only during the call.
class Codec {
 public:
  virtual ~Codec();

  /// The name stored with the stream. dimos lists a stream only if it knows this name.
  [[nodiscard]] virtual std::string id() const = 0;
  /// Throws to reject `message`, which the recorder then sets aside with the exception's text.
  /// `stop` is requested when shutdown gives up on the result: long work should check it and return anything.
  [[nodiscard]] virtual Bytes encode(ByteView message, const std::stop_token& stop) const = 0;
  /// Throws if `stored` is not something that encode() could have returned.
  [[nodiscard]] virtual Bytes decode(ByteView stored) const = 0;
};

/// The built-in codec called `id`: `lcm`, `cdr`, `raw` or `pickle` (bytes as they came); `lcm`, `cdr` or `raw` after
/// `lz4+` or `zstd+`; `delta+lcm` or `delta+cdr`, for images and point clouds; `jpeg` or `jpeg+cdr` at quality 50.
/// Throws Error(invalid_argument) for any other name.
/// A stream of another encoding than the id's gets the counterpart: `jpeg` stores a ROS 2 stream as `jpeg+cdr`.
[[nodiscard]] std::shared_ptr<const Codec> make_codec(std::string_view id);

/// The `jpeg` codec at a quality from 1 to 100. It is lossy, and rejects all but images with 8-bit pixels.
[[nodiscard]] std::shared_ptr<const Codec> make_jpeg_codec(int quality);

}  // namespace reel
