#include "record/remote_wire.hpp"

#include <nlohmann/json.hpp>

#include "record/fields.hpp"
#include "reel/error.hpp"
#include "store/unmet.hpp"

namespace reel::record {
namespace {

using nlohmann::json;

using record::each_field;

void each_field(Is<RemoteStatus> auto& it, const auto& visit) {
  visit("status", it.status), visit("pid", it.pid), visit("output", it.output), visit("wait_path", it.wait_path);
  visit("memory_bytes", it.memory_bytes), visit("black_box", it.black_box);
}

template <class T>
json pack(const T& value) {
  json packed;
  if constexpr (Struct<T> || Is<T, RemoteStatus>) {
    each_field(value, [&](const char* name, const auto& field) { packed[name] = pack(field); });
  } else if constexpr (Optional<T>) {
    if (value) packed = pack(*value);
  } else if constexpr (List<T>) {
    for (const auto& item : value) packed.push_back(pack(item));
  } else if constexpr (Is<T, std::chrono::nanoseconds>) {
    packed = value.count();
  } else {
    packed = value;
  }
  return packed;
}

template <class T>
void unpack(const json& packed, T& value) {
  if (packed.is_null()) return;
  if constexpr (Struct<T> || Is<T, RemoteStatus>) {
    each_field(value, [&](const char* name, auto& field) {
      if (packed.contains(name)) unpack(packed[name], field);
    });
  } else if constexpr (Optional<T>) {
    unpack(packed, value.emplace());
  } else if constexpr (List<T>) {
    for (const json& item : packed) unpack(item, value.emplace_back());
  } else if constexpr (Is<T, std::chrono::nanoseconds>) {
    value = T(packed.get<std::int64_t>());
  } else {
    packed.get_to(value);
  }
}

}  // namespace

Bytes to_wire(RemoteStatus status) {
  std::vector<RunEvent>& events = status.status.report.events;
  events = store::standing_unmet(events);  // The others have no bound, and a reply has one.
  const std::vector<std::uint8_t> cbor = json::to_cbor(pack(status));
  const ByteView bytes = std::as_bytes(std::span(cbor));
  return {bytes.begin(), bytes.end()};
}

RemoteStatus status_from_wire(ByteView bytes) {
  const auto* first = reinterpret_cast<const std::uint8_t*>(bytes.data());
  RemoteStatus status;
  try {
    unpack(json::from_cbor(first, first + bytes.size()), status);
  } catch (const json::exception&) {
    throw Error(Errc::damaged, "a recorder's answer makes no sense; use the release of reel that it runs");
  }
  return status;
}

}  // namespace reel::record
