#include "transport/lcm/batch.hpp"

#include <algorithm>
#include <cstring>

#include <linux/sock_diag.h>
#include <unistd.h>

#include "os/error.hpp"

namespace reel::transport::lcm {
namespace {

/// More than any datagram, and no multiple of a page, or the heads of all slots would contend for a few cache sets.
constexpr std::size_t slot_bytes = 65536 + 1024;

template <class Value>
Value value_of(const cmsghdr* control) {
  Value value{};
  std::memcpy(&value, CMSG_DATA(control), sizeof value);
  return value;
}

}  // namespace

Batch::Batch(const Socket& socket)
    : socket_(socket), memory_(std::make_unique_for_overwrite<std::byte[]>(capacity * slot_bytes)) {
  // Emulators and sandboxes may lack these. Then times are those of reading, and overflows show as sequence gaps.
  socket.try_set(SOL_SOCKET, SO_TIMESTAMPNS, 1);
  socket.try_set(SOL_SOCKET, SO_RXQ_OVFL, 1);
}

bool Batch::read() {
  for (std::size_t index = 0; index < count_; ++index) {
    Slot& slot = slots_[index];
    slot.data = {&memory_[index * slot_bytes], slot_bytes};
    headers_[index].msg_hdr = {.msg_name = &slot.from,
                               .msg_namelen = sizeof slot.from,
                               .msg_iov = &slot.data,
                               .msg_iovlen = 1,
                               .msg_control = slot.control.data(),
                               .msg_controllen = slot.control.size()};
  }
  const os::Time before = os::Clock::now();
  const auto count = TEMP_FAILURE_RETRY(::recvmmsg(socket_.fd(), headers_.data(), capacity, MSG_DONTWAIT, nullptr));
  if (count < 0 && errno != EAGAIN) throw os::system_error("cannot receive from LCM");
  count_ = count < 0 ? 0 : static_cast<std::size_t>(count);
  next_ = 0;
  // The wall clock first: a pause between the two readings then makes times late, never earlier than the sending.
  const auto wall = std::chrono::system_clock::now().time_since_epoch();
  read_at_ = os::Clock::now();
  wall_ahead_ = wall - read_at_.time_since_epoch();
  if (count_ < capacity) emptied_ = before;
  return count_ < capacity;
}

Arrival Batch::take() {
  const Slot& slot = slots_[next_];
  mmsghdr& header = headers_[next_++];
  os::Time time = read_at_;
  std::uint64_t drops = 0;  // The kernel leaves out a count of 0.
  for (cmsghdr* item = CMSG_FIRSTHDR(&header.msg_hdr); item != nullptr; item = CMSG_NXTHDR(&header.msg_hdr, item)) {
    if (item->cmsg_level != SOL_SOCKET) continue;
    if (item->cmsg_type == SO_RXQ_OVFL) drops = unwrap(value_of<std::uint32_t>(item));
    if (item->cmsg_type == SCM_TIMESTAMPNS) {
      const auto stamp = value_of<timespec>(item);
      time = os::Time(std::chrono::seconds(stamp.tv_sec) + os::Duration(stamp.tv_nsec) - wall_ahead_);
    }
  }
  // The stamp is by the wall clock, which may have been stepped since.
  horizon_ = std::clamp(time, horizon_, read_at_);
  return {.sender = std::uint64_t{slot.from.sin_addr.s_addr} << 16U | slot.from.sin_port,
          .bytes = {static_cast<const std::byte*>(slot.data.iov_base), header.msg_len},
          .time = horizon_,
          .drops = drops,
          .shared = slot.from.sin_port == socket_.group().sin_port};
}

os::Time Batch::horizon() noexcept {
  if (empty()) horizon_ = std::max(horizon_, emptied_);
  return horizon_;
}

std::uint64_t Batch::drops() {
  std::array<std::uint32_t, SK_MEMINFO_VARS> figures{};
  socklen_t size = sizeof figures;
  const bool known = ::getsockopt(socket_.fd(), SOL_SOCKET, SO_MEMINFO, figures.data(), &size) == 0 &&
                     size > SK_MEMINFO_DROPS * sizeof(std::uint32_t);
  return known ? unwrap(figures[SK_MEMINFO_DROPS]) : drops_;
}

std::uint64_t Batch::unwrap(std::uint32_t drops) noexcept {
  // The kernel's count wraps, and a queued datagram's may be behind the socket's.
  const std::uint64_t total = drops_ + static_cast<std::int32_t>(drops - static_cast<std::uint32_t>(drops_));
  drops_ = std::max(drops_, total);
  return total;
}

}  // namespace reel::transport::lcm
