#include "export/recoder.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include <fmt/format.h>

#include "async/submit.hpp"
#include "codec/registry.hpp"
#include "export/settings.hpp"
#include "os/error.hpp"
#include "os/units.hpp"

namespace reel::exports {
namespace {

/// A smaller message is recoded in less time than handing it to another thread takes.
constexpr std::size_t large_bytes_min = 8 * os::kib;
// How far the second reader goes ahead.
constexpr std::ptrdiff_t lead_rows_max = 4096;
constexpr std::size_t lead_bytes_max = 64 * os::mib;
constexpr std::size_t jobs_per_thread = 4;

std::string subject_of(const store::RowKey& key, const Row& row, const input::Input& input) {
  return fmt::format("row {} of {} in {}", key.id, os::printable(row.stream), input.name());
}

Bytes encode(const Codec& codec, const msg::MessageType& type, ByteView message, const std::stop_token& stop) {
  const auto* built_in = dynamic_cast<const codec::BuiltIn*>(&codec);
  return built_in != nullptr ? built_in->encode(type, message, codec::Effort::usual) : codec.encode(message, stop);
}

}  // namespace

Recoder::Recoder(input::Input& input, const ExportOptions& options)
    : input_(input), options_(options), decoder_(options.codecs, codec::Decoder::Jpeg::expand) {}

std::shared_ptr<const Codec> Recoder::choose_codec(std::size_t place) {
  const input::Stream& stream = input_.streams()[place];
  const std::string& stored = stream.about.codec;
  if (std::shared_ptr<const Codec> asked = codec_for(options_, stream.label())) {
    asked = codec::suited(std::move(asked), input_.type_of(place));
    return asked->id() != stored || codec::is_lossy(stored) ? asked : nullptr;
  }
  // A JPEG would only grow, also as dimos's `lz4+jpeg` or in a user's codec, which codec::is_lossy() does not know.
  // Rows that have the codec already may have been compressed less, under a backlog.
  if (!options_.compact || stored.find("jpeg") != std::string::npos) return nullptr;
  std::shared_ptr<const Codec> compact = codec::compact_codec(input_.type_of(place));
  has_compacted_ = has_compacted_ || compact;
  return compact;
}

void Recoder::finish(std::vector<std::string>& notices) const {
  if (!options_.compact || has_compacted_) return;
  notices.emplace_back(
      "--compact had no effect, because each selected stream is no image or point cloud, is a JPEG, or is given a "
      "codec; for other streams, choose a codec such as zstd+lcm");
}

const std::map<std::size_t, store::Assembler::Recoding>& Recoder::plan(std::vector<std::string>& notices) {
  const store::SelectionFilter filter(options_.select);
  for (; planned_ < input_.streams().size(); ++planned_) {
    const input::Stream& stream = input_.streams()[planned_];
    std::shared_ptr<const Codec> codec = filter.takes(stream.label()) ? choose_codec(planned_) : nullptr;
    if (!codec) continue;
    const msg::MessageType& type = input_.type_of(planned_);
    const std::string id = codec->id();
    const std::string& stored = stream.about.codec;
    const std::string name = os::printable(stream.about.name);
    if (!decoder_.knows(stored)) {
      notices.push_back(
          fmt::format("{}: `codec` had no effect, because reel lacks the stream's own, {}; pass that in "
                      "ExportOptions::codecs",
                      name, os::printable(stored)));
      continue;
    }
    if (codec::is_lossy(stored) && !codec::is_lossy(id)) {
      notices.push_back(fmt::format("{}: what its codec {} has lost stays lost in {}", name, os::printable(stored),
                                    os::printable(id)));
    }
    // A class that the user chose goes on decoding the same messages.
    const std::string usual = stream.about.type.empty() && !type.name().empty() ? "" : codec::python_class(type, id);
    if (usual.empty() && !stream.python_class.empty() && stream.python_class != codec::python_class(type, stored)) {
      notices.push_back(
          fmt::format("{}: the copy does not keep its Python class {}, because dimos cannot read {}; converted back, "
                      "it gets its type's usual class",
                      name, os::printable(stream.python_class), os::printable(id)));
    }
    recodings_[planned_] = {id, usual.empty() || stream.python_class.empty() ? usual : stream.python_class};
    const bool is_built_in =
        dynamic_cast<const codec::BuiltIn*>(codec.get()) != nullptr &&
        std::ranges::none_of(options_.codecs, [&](auto& own) { return own && own->id() == stored; });
    targets_[planned_] = {std::move(codec), type, is_built_in};
  }
  return recodings_;
}

const Recoder::Target* Recoder::target_of(const store::Item& item) const {
  const auto found = targets_.find(item.key.stream);
  return found != targets_.end() && !item.key.set_aside ? &found->second : nullptr;
}

void Recoder::read_ahead() try {
  while (ahead_ && lead_ < lead_rows_max && job_bytes_ < lead_bytes_max &&
         jobs_.size() < pool_->threads() * jobs_per_thread) {
    const store::Item* item = ahead_->next();
    if (item == nullptr) return ahead_.reset();
    // The caller's reader alone has the repeats of a window, and neither reader's are counted.
    const Target* target = !item->repeat && ++lead_ >= 0 ? target_of(*item) : nullptr;
    if (target == nullptr || !target->is_built_in) continue;
    const Row row = ahead_->load();
    if (row.damaged || item->cursor->is_scalar() || row.payload.size() < large_bytes_min) continue;
    auto work = [target, codec = std::string(row.codec), stored = Bytes(row.payload.begin(), row.payload.end())] {
      return encode(*target->codec, target->type,
                    codec::Decoder({}, codec::Decoder::Jpeg::expand).decode("", codec, stored), {});
    };
    jobs_.push_back({item->key, row.payload.size(), async::submit(*pool_, std::move(work))});
    job_bytes_ += row.payload.size();
  }
} catch (const Error&) {
  ahead_.reset();  // The caller's reader will get there, and say what is wrong.
}

std::optional<ByteView> Recoder::recode(const store::Item& item, const Row& row) {
  if (!item.repeat) --lead_;
  const Target* target = item.cursor->is_scalar() ? nullptr : target_of(item);
  if (target != nullptr && target->is_built_in && row.payload.size() >= large_bytes_min && !pool_) {
    pool_.emplace("reel-encoder", 0);
    ahead_ = input_.read(options_.select, {.set_aside = true, .stop = options_.stop});
  }
  read_ahead();
  if (target == nullptr) return std::nullopt;
  // Its new checksum would make it look sound.
  if (row.damaged) {
    throw Error(Errc::damaged,
                subject_of(item.key, row, input_) +
                    " does not match its checksum; leave that stream its codec, or choose a window without the row");
  }
  if (!jobs_.empty() && jobs_.front().row == item.key) {
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    job_bytes_ -= job.bytes;
    try {
      return payload_ = job.payload.get();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it fails again below, where the row can be named.
    }
  }
  const ByteView message = decoder_.decode(row.stream, row.codec, row.payload);
  try {
    return payload_ = encode(*target->codec, target->type, message, options_.stop);
  } catch (const std::exception& error) {
    throw Error(Errc::invalid_argument,
                fmt::format("the codec {} rejects {} ({}); choose another codec for that stream",
                            os::printable(target->codec->id()), subject_of(item.key, row, input_),
                            os::printable(error.what())));
  }
}

}  // namespace reel::exports
