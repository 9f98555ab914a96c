#include "input/context.hpp"

#include <algorithm>
#include <map>

#include "codec/decoder.hpp"
#include "msg/sensors/context.hpp"

namespace reel::replay {

std::set<store::RowKey> find_context(store::PartSet& part_set, const Selection& selection,
                                     const std::stop_token& stop) {
  if (selection.start.count() <= 0) return {};
  const auto has_keys = [](const store::PartSetStream& stream) { return msg::is_context_type(stream.about.type); };
  const std::set<std::size_t> latched = store::latched_places(part_set);
  if (latched.empty() && std::ranges::none_of(part_set.streams(), has_keys)) return {};

  std::map<std::pair<std::size_t, std::string>, store::RowKey> latest;
  codec::Decoder decoder({}, codec::Decoder::Jpeg::keep);
  store::Reader before(part_set, {selection.streams, selection.exclude, {}, selection.start},
                       {.only_copies = true, .stop = stop});
  while (const store::Item* item = before.next()) {
    const std::size_t stream = item->key.stream;
    if (!has_keys(part_set.streams()[stream])) {
      if (latched.contains(stream)) latest[{stream, ""}] = item->key;
      continue;
    }
    const Row row = before.load();
    const ByteView message = decoder.knows(row.codec) ? decoder.decode(row.stream, row.codec, row.payload) : ByteView();
    std::pair key(stream, msg::context_key(row.type, message));
    if (latest.size() < msg::context_keys_max || latest.contains(key)) latest[std::move(key)] = item->key;
  }
  std::set<store::RowKey> rows;
  for (const auto& [key, row] : latest) rows.insert(row);
  return rows;
}

std::optional<double> find_start(store::PartSet& part_set, const Selection& selection, const std::stop_token& stop) {
  store::Reader reader(part_set, selection, {.set_aside = true, .all_must_match = false, .stop = stop});
  const store::Item* item = reader.next();
  while (item != nullptr && item->repeat) item = reader.next();
  return item != nullptr ? std::optional(item->time) : std::nullopt;
}

}  // namespace reel::replay
