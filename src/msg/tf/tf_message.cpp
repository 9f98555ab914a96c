#include "msg/tf/tf_message.hpp"

#include "msg/lcm/value.hpp"
#include "msg/lcm/wire.hpp"
#include "os/copy.hpp"

namespace reel::msg {

std::vector<Bytes> split_tf(ByteView message) {
  static const Type& type = *Schemas::builtin().find(tf_type);
  constexpr std::int32_t count = 1;
  constexpr std::int32_t seq = 1;

  // Bytes after the last transform would be in no part, so such a message is better kept whole.
  const Value whole = Value::of(type, message);
  const std::optional<ByteView> body = whole.bytes();
  if (!body || sizeof type.fingerprint + body->size() != message.size()) return {};

  Value transforms = whole["transforms"];
  std::vector<Bytes> parts;
  parts.reserve(transforms.size());
  while (const std::optional<ByteView> transform = transforms.pop_front().bytes()) {
    WireWriter part(sizeof type.fingerprint + sizeof count + transform->size());
    parts.push_back(part.u64(type.fingerprint).i32(count).i32(seq).raw(transform->subspan(sizeof seq)).take());
  }
  return parts;
}

void join_tf(Bytes& message, ByteView part) {
  constexpr std::size_t count_at = sizeof(Type::fingerprint);
  constexpr std::size_t transforms_at = count_at + sizeof(std::uint32_t);
  if (message.size() < transforms_at || part.size() < transforms_at) return;
  const Bytes count = WireWriter().u32(load_big_endian<std::uint32_t>(&message[count_at]) + 1).take();
  os::copy(count, &message[count_at]);
  message.insert(message.end(), part.begin() + transforms_at, part.end());
}

}  // namespace reel::msg
