#include <map>
#include <string>
#include <utility>

#include "input/input.hpp"

namespace reel::input {

store::ReaderOptions Input::with_context(const Selection& selection, store::ReaderOptions options) {
  options.set_aside = options.only_copies = true;
  if (selection.start.count() <= 0) return options;
  std::map<std::size_t, msg::MessageType> types;
  for (std::size_t place = 0; place < streams().size(); ++place) {
    if (is_latched(place) || type_of(place).is_context()) types.emplace(place, type_of(place));
  }
  if (types.empty()) return options;

  std::map<std::pair<std::size_t, std::string>, store::RowKey> latest;
  codec::Decoder decoder({}, codec::Decoder::Jpeg::keep);
  const auto before =
      read({selection.streams, selection.exclude, {}, selection.start}, {.only_copies = true, .stop = options.stop});
  while (const store::Item* item = before->next()) {
    const auto found = types.find(item->key.stream);
    if (found == types.end()) continue;
    const auto& [stream, type] = *found;
    if (!type.is_context()) {  // It is latched.
      latest[{stream, ""}] = item->key;
      continue;
    }
    const Row row = before->load();
    const ByteView message = decoder.knows(row.codec) ? decoder.decode(row.stream, row.codec, row.payload) : ByteView();
    std::pair key(stream, type.context_keys(message).front());
    if (latest.size() < msg::context_keys_max || latest.contains(key)) latest[std::move(key)] = item->key;
  }
  for (const auto& [key, row] : latest) options.context.insert(row);
  return options;
}

}  // namespace reel::input
