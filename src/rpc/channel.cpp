#include "rpc/channel.hpp"

#include <algorithm>
#include <cassert>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>

#include "os/copy.hpp"
#include "os/error.hpp"
#include "os/random.hpp"
#include "os/text.hpp"
#include "reel/rpc_types.hpp"
#include "shm/files/room.hpp"

namespace reel::rpc {
namespace {

constexpr shm::Preamble preamble{.magic = channel_magic};
constexpr std::uint32_t abandoned_calls_min = 4;
constexpr std::uint64_t abandoned_bytes_max = 16 * os::mib;
/// What an idle client keeps, so that a few calls at a time cost no system call for memory.
constexpr std::uint64_t kept_bytes = 8 * os::mib;

os::LockFile create(const ServerFile& server, const std::string& name) {
  shm::make_room(server.domain(), {.bytes = sizeof(ChannelHeader)});
  return server.folder().create(name, std::as_bytes(std::span(&preamble, 1)), sizeof(ChannelHeader),
                                os::LockKind::exclusive, "a client", server.access());
}

os::Fd reopen(const shm::Folder& folder, const std::string& name, const os::LockFile& created) {
  if (!created)
    throw Error(Errc::no_server, fmt::format("{} was deleted while connecting; call again", folder.path().string()));
  if (os::Fd fd = folder.open(name)) return fd;
  // A server that was looking for another client has found this one, and removed the name already.
  return os::Fd::open(fmt::format("/proc/self/fd/{}", created.get()), O_RDWR);
}

}  // namespace

Channel::Channel(std::shared_ptr<ServerFile> server)
    : server_(std::move(server)),
      message_bytes_max_(server_->identity().message_bytes_max),
      kept_slots_(std::max<std::size_t>(kept_bytes / payload_room(message_bytes_max_), 1)),
      file_name_(fmt::format("{}{:016x}", server_->client_prefix(), os::random_id())),
      lock_(create(*server_, file_name_)),
      segment_(reopen(server_->folder(), file_name_, lock_)),
      header_(server_->folder().map<ChannelHeader>(file_name_, segment_, channel_magic)),
      requests_(header_->requests.data(), client_calls_max),
      replies_(header_->replies.data(), client_calls_max) {
  // Pairs with Dispatcher::find_clients(): the file has its name. The first request rings.
  server_->header().clients_epoch.fetch_add(1, std::memory_order_release);
}

Channel::~Channel() {
  if (!lock_) return;  // It belongs to the parent process.
  // A living server removes the name itself, once it has the file open and so cannot miss a one-way call.
  if (!sent_one_way_ || header_->standing.load() != Standing::unseen || !server_->lives())
    server_->folder().remove(file_name_);
}

Error Channel::error(Errc code, std::string_view what) const {
  return {code, fmt::format("the server '{}' {}", os::printable(server_->identity().name.str()), what)};
}

void Channel::add_slot() {
  const auto index = hollow_.empty() ? static_cast<std::uint32_t>(slots_.size()) : hollow_.back();
  if (index == client_calls_max) {
    throw error(
        Errc::busy,
        fmt::format("has {} unanswered calls of this client, which is the limit; wait for replies first", index));
  }
  const std::uint64_t size = slot_bytes(message_bytes_max_);
  // Retrying a server that is stopped must not take the memory that everybody else needs.
  if (abandoned_ >= abandoned_calls_min && abandoned_ * size >= abandoned_bytes_max) {
    throw error(
        Errc::busy,
        fmt::format("has not answered {} calls that timed out or were cancelled; check whether the server is stuck",
                    abandoned_));
  }
  const bool is_only = slots_.size() == hollow_.size();
  if (is_only) shm::make_room(server_->domain(), {.bytes = size});
  const std::uint64_t offset = slot_offset(index, message_bytes_max_);
  // A reservation that fails frees its whole range, and an old header must stay.
  const std::uint64_t held = hollow_.empty() ? 0 : sizeof(SlotHeader);
  const bool reserved =
      (is_only || size <= os::spare_space(segment_.fd())) && os::reserve(segment_.fd(), offset + held, size - held);
  std::byte* memory = reserved ? segment_.find(offset, size) : nullptr;
  if (memory == nullptr) {
    // With a slot to its name, the client has only to wait for it.
    throw Error(is_only ? Errc::no_space : Errc::busy,
                server_->folder().too_little("one more call", size, os::free_space(segment_.fd())).what());
  }
  if (hollow_.empty()) {
    slots_.push_back({reinterpret_cast<SlotHeader*>(memory)});
    for (auto* list : {&free_, &hollow_}) list->reserve(slots_.capacity());  // So that finish() never allocates.
  } else {
    hollow_.pop_back();
  }
  free_.push_back(index);
}

void Channel::check_size(std::size_t bytes) const {
  if (bytes <= message_bytes_max_) return;
  throw error(Errc::too_large,
              fmt::format("takes at most {} bytes, not {}; raise its message_bytes_max", message_bytes_max_, bytes));
}

std::uint32_t Channel::send(std::string_view method, ByteView payload, os::Time deadline, bool one_way) {
  check_size(payload.size());
  if (free_.empty()) add_slot();
  const std::uint32_t index = free_.back();
  free_.pop_back();
  assert(!slots_[index].taken);
  slots_[index].taken = true;
  SlotHeader* slot = slots_[index].header;
  slot->cancelled.store(0, std::memory_order_relaxed);  // Published by the ring.
  slot->upkeep = slots_.size() - hollow_.size() > kept_slots_ ? Upkeep::may_free : Upkeep::keep;
  slots_[index].awaited = !one_way;
  awaited_ += one_way ? 0 : 1;
  slot->request = {deadline.time_since_epoch().count(), payload.size(), one_way ? 1U : 0U, shm::Name(method)};
  os::copy(payload, payload_of(slot));
  sent_one_way_ |= one_way;
  requests_.put(sent_++, index);
  server_->header().bell.ring();
  return index;
}

void Channel::cancel(std::uint32_t slot) noexcept {
  if (!std::exchange(slots_[slot].abandoned, true)) ++abandoned_;
  if (std::exchange(slots_[slot].awaited, false)) --awaited_;
  trim();
  slots_[slot].header->cancelled.store(1, std::memory_order_relaxed);
  header_->cancel_epoch.fetch_add(1, std::memory_order_release);  // Pairs with Peer::cancellations_changed().
  server_->header().bell.ring();
}

Result Channel::read(std::uint32_t slot) const {
  const ReplyFields reply = shm::copy_once(slots_[slot].header->reply);
  const auto failure = [](const auto& error) { return Result{std::make_exception_ptr(error)}; };
  const bool fits = reply.size <= payload_room(message_bytes_max_) && reply.type_size <= reply.size;
  const ByteView payload(payload_of(slots_[slot].header), fits ? reply.size : 0);
  const std::string_view text = os::text_of(payload);
  switch (reply.outcome) {
    case Outcome::reply:
      if (fits) return {nullptr, Bytes(payload.begin(), payload.end())};
      break;
    case Outcome::remote_error:
      if (fits) return failure(RemoteError(text.substr(0, reply.type_size), text.substr(reply.type_size)));
      break;
    case Outcome::no_server:
      return failure(error(Errc::no_server, "is stopping; call again once it is back"));
    case Outcome::busy:
      return failure(error(Errc::busy, "is running its limit of calls; call again later, or raise its calls_max"));
    case Outcome::too_large:
      return failure(error(Errc::too_large,
                           fmt::format("made a reply of {} bytes, above its limit of {}; raise its message_bytes_max",
                                       reply.size, message_bytes_max_)));
    case Outcome::timeout:
      return failure(
          error(Errc::timeout, "did not answer in time; allow more time, or check whether the server is stuck"));
    case Outcome::cancelled:
      return failure(error(Errc::cancelled, "stopped during the call; check whether it took effect"));
  }
  return failure(server_->folder().damaged(file_name_, "a reply makes no sense"));
}

void Channel::finish(std::uint32_t slot) noexcept {
  ++received_;
  if (slot >= slots_.size() || !std::exchange(slots_[slot].taken, false)) return;
  if (std::exchange(slots_[slot].abandoned, false)) --abandoned_;
  if (std::exchange(slots_[slot].awaited, false)) --awaited_;
  (slots_[slot].header->upkeep == Upkeep::freed ? hollow_ : free_).push_back(slot);
  trim();
}

// While calls are awaited we shall be back, so a steady load may keep as many slots again for its next calls.
void Channel::trim() noexcept {
  for (; free_.size() > kept_slots_ + awaited_; free_.pop_back()) {
    // The header stays, because the server may still look at it.
    os::discard(segment_.fd(), payload_offset(free_.back(), message_bytes_max_), payload_room(message_bytes_max_));
    hollow_.push_back(free_.back());
  }
}

std::optional<Error> Channel::check_server() {
  const bool lives = server_->lives();  // First, because a server sets `drained` before it lets go.
  if (server_drained()) return error(Errc::no_server, "has stopped; call again once it is back");
  if (!lives) {
    // A server whose file was deleted makes another, and keeps its id and its clients.
    auto successor = ServerFile::find(server_->folder(), server_->identity().name.str());
    if (!successor || successor->identity().id != server_->identity().id) {
      return error(Errc::server_died, "ended during the call; check whether the call took effect before repeating it");
    }
    server_ = std::move(successor);
    server_->header().clients_epoch.fetch_add(1, std::memory_order_release);  // As in the constructor.
    server_->header().bell.ring();
  }
  // Sequentially consistent, like the server's change, which comes before it removes the name.
  Standing standing = header_->standing.load();
  if (standing == Standing::accepted) return std::nullopt;
  if (standing != Standing::unseen) return server_->folder().damaged(file_name_, "the server could not read a request");
  if (!os::is_unlinked(segment_.fd()) || !header_->standing.compare_exchange_strong(standing, Standing::withdrawn))
    return std::nullopt;
  return error(Errc::no_server,
               "could not open this client's file, which was deleted or exceeds the server's `ulimit -n`; call again");
}

}  // namespace reel::rpc
