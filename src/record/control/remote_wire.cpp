#include "record/control/remote_wire.hpp"

#include <cstring>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "os/hash.hpp"
#include "os/random.hpp"
#include "os/text.hpp"
#include "record/control/fields.hpp"
#include "reel/error.hpp"
#include "store/format/unmet.hpp"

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

std::string output_tag(const std::filesystem::path& output) {
  return fmt::format("-to{:016x}", os::name_hash(output.native()));
}

}  // namespace

std::string remote_name(std::uint64_t pid, const std::filesystem::path& output) {
  return fmt::format("{}{}-{:016x}{}{}", remote_prefix, pid, os::random_id(), output_tag(output),
                     output_tag(output.filename()));
}

bool is_timed(std::string_view name) { return name.find("-to") != std::string_view::npos; }

bool records_to(std::string_view name, const std::filesystem::path& output) {
  return name.find(output_tag(output)) != std::string_view::npos;
}

std::string to_wire(const RemoteOrder& order) {
  return std::string(os::text_of(std::as_bytes(std::span(&order.given, 1)))) + order.text;
}

RemoteOrder order_from_wire(std::string_view method, ByteView request, os::Time now) {
  os::Time given = now;
  if (method.ends_with(timed_suffix)) {
    method.remove_suffix(timed_suffix.size());
    if (std::int64_t ns = 0; request.size() >= sizeof ns) {
      std::memcpy(&ns, request.data(), sizeof ns);
      given = os::Time(os::Duration(ns));
      request = request.subspan(sizeof ns);
    }
  }
  return {std::string(method), std::string(os::text_of(request)), given};
}

Bytes to_wire(RemoteStatus status) {
  std::vector<RunEvent>& events = status.status.report.events;
  events = store::standing_unmet(events);  // The others have no bound, and a reply has one.
  const std::vector<std::uint8_t> cbor = json::to_cbor(pack(status));
  const ByteView bytes = std::as_bytes(std::span(cbor));
  return {bytes.begin(), bytes.end()};
}

RemoteStatus status_from_wire(ByteView bytes) {
  RemoteStatus status;
  try {
    unpack(json::from_cbor(os::text_of(bytes)), status);
  } catch (const json::exception&) {
    throw Error(Errc::damaged, "a recorder's answer makes no sense; use the release of reel that it runs");
  }
  return status;
}

}  // namespace reel::record
