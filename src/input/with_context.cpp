#include <optional>
#include <string>
#include <vector>

#include "input/input.hpp"
#include "msg/tf/context_book.hpp"
#include "msg/tf/tf_tree.hpp"

namespace reel::input {

store::ReaderOptions Input::with_context(const Selection& selection, store::ReaderOptions options) {
  options.set_aside = options.only_copies = true;
  if (selection.start.count() <= 0) return options;
  std::vector<bool> latched;
  bool any = false;
  const auto note_streams = [&] {
    for (std::size_t place = latched.size(); place < streams().size(); ++place) {
      latched.push_back(is_latched(place));
      any = any || latched.back() || type_of(place).is_context();
    }
  };
  note_streams();
  if (!any) return options;

  msg::ContextBook<std::size_t, store::RowKey> book;
  codec::Decoder decoder({}, codec::Decoder::Jpeg::keep);
  const auto before =
      read({selection.streams, selection.exclude, {}, selection.start}, {.only_copies = true, .stop = options.stop});
  while (const store::Item* item = before->next()) {
    const std::size_t place = item->key.stream;
    if (place >= latched.size()) note_streams();
    const msg::MessageType& type = type_of(place);
    if (!type.is_context() && !latched[place]) continue;
    std::vector<std::string> keys;
    if (type.is_context()) {
      const Row row = before->load();
      keys =
          type.context_keys(decoder.knows(row.codec) ? decoder.decode(row.stream, row.codec, row.payload) : ByteView());
    }
    const std::string_view topic = item->row->topic.empty() ? item->row->stream : item->row->topic;
    book.keep(place, keys,
              latched[place] ? msg::latched_writer(item->writer, item->row->envelope.has_value()) : std::nullopt,
              msg::hold_of(topic, latched[place]) != msg::Hold::briefly, item->key);
  }
  for (const store::RowKey& row : book.messages()) options.context.insert(row);
  return options;
}

}  // namespace reel::input
