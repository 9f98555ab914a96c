#pragma once

// The bytes of the shared-memory files. docs/shared-memory.md explains them; a change that an earlier
// release could not ignore needs a new `format_version`.

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "os/units.hpp"
#include "os/wait/doorbell.hpp"
#include "shm/files/ring.hpp"
#include "shm/files/slot_state.hpp"

namespace reel::shm {

inline constexpr std::uint32_t format_version = 1;

inline constexpr std::uint32_t consumers_max = 512;  ///< In one domain, and so on one topic.
inline constexpr std::uint32_t rules_max = 1024;     ///< Patterns of one consumer.
inline constexpr std::size_t name_bytes_max = 255;   ///< A topic, a type or a pattern.
inline constexpr std::uint64_t message_bytes_limit = 512 * os::mib;
inline constexpr std::uint32_t queue_depth_max = 1U << 20U;
inline constexpr std::uint32_t loans_max = 2;
/// Messages of one publisher that a `latest` subscriber may hold at once.
inline constexpr std::uint32_t latest_borrows_max = 3;
/// Those, the one in the mailbox, and the one that replaces it.
inline constexpr std::uint32_t latest_depth = latest_borrows_max + 2;

/// Places in a file are counted in blocks, so that 32 bits reach 256 GiB.
inline constexpr std::uint64_t block_bytes = 64;
/// Keeps words that different processes write apart, also where cache lines are fetched in pairs.
inline constexpr std::size_t apart = 128;

/// Takes a record out of shared memory. It is the copy that gets checked, so the compiler may not read the source
/// again.
template <class Record>
Record copy_once(const Record& shared) {
  const Record copy = shared;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  return copy;
}

/// The start of every file, in every version.
struct Preamble {
  std::array<char, 8> magic{};
  std::uint32_t version = format_version;
  std::uint32_t zero = 0;
};

struct Name {
  std::uint8_t size = 0;
  std::array<char, name_bytes_max> text{};

  Name() = default;
  explicit Name(std::string_view name) : size(static_cast<std::uint8_t>(std::min(name.size(), name_bytes_max))) {
    name.copy(text.data(), size);
  }
  [[nodiscard]] std::string_view view() const noexcept { return {text.data(), size}; }
  [[nodiscard]] std::string str() const { return std::string(view()); }
};

// The domain file. Lock byte 0 is shared by all participants; byte 1 + i is held by consumer i.

inline constexpr std::array<char, 8> domain_magic{'r', 'e', 'e', 'l', '-', 'd', 'o', 'm'};
/// Set in a consumer's id once it wants no more messages, though it may still hold some.
inline constexpr std::uint64_t closed_bit = 1;

struct alignas(apart) ConsumerBell {
  os::Doorbell bell;
};

struct DomainHeader {
  Preamble preamble;
  alignas(apart) os::FutexWord consumers_epoch;   ///< Advances after each change to `consumer_ids`.
  alignas(apart) os::FutexWord publishers_epoch;  ///< Advances after a publisher has come or gone.
  alignas(apart) std::array<std::atomic<std::uint64_t>, consumers_max> consumer_ids;  ///< 0: free.
  std::array<ConsumerBell, consumers_max> bells;
};

/// After the header, each consumer has room for an InterestRecord and its rules. That area is sparse, so it is written
/// and read by system calls, which fail where a mapping would raise SIGBUS.
struct InterestRecord {
  std::uint32_t rule_count = 0;
  std::uint8_t queued = 0;
  std::uint8_t elastic = 0;
  std::uint8_t ignore_leading_slash = 0;
  std::uint8_t zero = 0;
  Name type;
};

struct RuleRecord {
  std::uint32_t queue_messages = 0;  ///< 0: exclude what matches.
  std::uint16_t only_sizes = 0;
  std::uint16_t chosen = 0;
  std::uint64_t queue_bytes = 0;
  Name pattern;
};

inline constexpr std::uint64_t interest_bytes = sizeof(InterestRecord) + rules_max * sizeof(RuleRecord);
constexpr std::uint64_t interest_offset(std::uint32_t consumer) {
  return sizeof(DomainHeader) + consumer * interest_bytes;
}

// A recorder's tally. Lock byte 0 is the recorder's.

inline constexpr std::array<char, 8> tally_magic{'r', 'e', 'e', 'l', '-', 't', 'a', 'l'};

struct TallyEntry {
  enum class Use : std::uint32_t { free, claimed, named };

  std::atomic<std::uint64_t> messages;
  std::atomic<std::int64_t> since_ns;
  std::atomic<Use> use;
  Name topic;
  Name type;
};

struct TallyHeader {
  Preamble preamble;
  std::array<TallyEntry, 61> entries;  ///< The first stays nameless, for the topics that find no other.
  /// The hashed names of the latest files that the recorder may not open, as a ring, and how many there have been.
  std::array<std::atomic<std::uint64_t>, 256> refused;
  std::atomic<std::uint64_t> refusals;
};

// A publisher's file: this header, then shelves of slots and lane cells in the order they were needed. Lock byte 0 is
// the publisher's.

/// Locked by whoever is taking the memory of its slots.
inline constexpr std::uint64_t taker_byte = 1;

inline constexpr std::array<char, 8> topic_magic{'r', 'e', 'e', 'l', '-', 'p', 'u', 'b'};

/// Written once, before the file has a name.
struct TopicIdentity {
  Preamble preamble{.magic = topic_magic};
  std::uint64_t publisher = 0;
  std::uint64_t message_bytes_max = 0;
  std::uint64_t latched = 0;
  Name topic;
  Name type;
};

/// What a publisher gave a consumer. It does not change while `Lane::owner` names that consumer.
struct Grant {
  std::uint64_t first_sequence = 0;
  std::uint64_t owed_from = 0;  ///< Lower than `first_sequence` if earlier messages went to a file that was deleted.
  std::uint32_t cells_block = 0;
  std::uint32_t depth = 0;  ///< 0: there was no memory, and every message is dropped.
  std::uint32_t wanted_depth = 0;
  std::uint32_t free_kib = 0;  ///< In shared memory at the time, to explain a depth below `wanted_depth`.
};

/// Set in `Lane::dropped_until` if that drop was for want of memory, not because the queue was full.
inline constexpr std::uint64_t starved_bit = std::uint64_t{1} << 63U;

/// Lane i serves consumer i.
struct Lane {
  std::atomic<std::uint64_t> owner;  ///< The consumer's id.
  Grant grant;
  std::atomic<std::uint64_t> dropped_until;  ///< One past the newest sequence number that found no room.
  std::atomic<std::uint64_t> drops;
  /// The consumer's id once it no longer needs the file's name, or one of the marks below.
  std::atomic<std::uint64_t> opened_by;
};

/// A recorder has the file open, and leaves it its name so that others can still take its memory.
constexpr std::uint64_t reading_mark(std::uint64_t id) { return id ^ 1U; }
/// Somebody is counting the lane's messages in the recorder's tally.
constexpr std::uint64_t dropping_mark(std::uint64_t id) { return id ^ 3U; }

enum class Ending : std::uint32_t { none, closed, moved };

struct TopicHeader {
  TopicIdentity identity;
  std::atomic<Ending> ending;
  std::atomic<std::uint32_t> newest_shelf;  ///< Its block. Release 0.1.0 has none, and leaves this and the next 0.
  std::atomic<std::int64_t> created_ns;     ///< On the monotonic clock.
  alignas(apart) std::atomic<std::uint64_t> begun;  ///< Messages whose fan-out has started,
  std::atomic<std::uint64_t> done;                  ///< and has finished.
  std::atomic<std::uint64_t> newest;  ///< If latched: the low half of `done`, then the newest message's block.
  alignas(apart) os::Doorbell room;   ///< Where the publisher waits for room.
  alignas(apart) std::array<Lane, consumers_max> lanes;
};

/// Slots that were added together. Their states follow at once, and they themselves from the next block.
struct Shelf {
  std::uint32_t previous = 0;  ///< The block of the shelf before, or 0.
  std::uint32_t count = 0;

  static constexpr std::uint64_t bytes(std::uint64_t slots) {
    return os::round_up(sizeof(Shelf) + slots * sizeof(SlotState), block_bytes);
  }
  static SlotState* states(std::byte* shelf) { return reinterpret_cast<SlotState*>(shelf + sizeof(Shelf)); }
};

/// The payload follows in the next block.
struct alignas(block_bytes) SlotHeader {
  std::uint64_t sequence = 0;
  std::int64_t publish_ns = 0;  ///< On the monotonic clock.
  std::uint64_t size = 0;
  std::uint32_t index = 0;  ///< The publisher's name for the slot, which the consumer sends back.
};

constexpr std::uint64_t slot_bytes(std::uint64_t message_bytes_max) {
  return sizeof(SlotHeader) + os::round_up(message_bytes_max, block_bytes);
}

/// A view of a lane's cells: the ring that carries slots out (a `latest` consumer uses its first cell as a mailbox
/// instead), then the ring that carries them back.
struct LaneCells {
  static constexpr std::uint32_t capacity(std::uint32_t depth) {
    return std::bit_ceil(std::max<std::uint32_t>(depth, apart / sizeof(Ring::Cell)));
  }
  static constexpr std::uint64_t bytes(std::uint32_t depth) { return 2 * sizeof(Ring::Cell) * capacity(depth); }

  LaneCells() = default;
  LaneCells(std::byte* memory, std::uint32_t depth)
      : out(reinterpret_cast<Ring::Cell*>(memory), capacity(depth)),
        mailbox(reinterpret_cast<Ring::Cell*>(memory)),
        back(reinterpret_cast<Ring::Cell*>(memory) + capacity(depth), capacity(depth)) {}

  Ring out;
  Mailbox mailbox;
  Ring back;
};

static_assert(sizeof(DomainHeader) == 70'016 && sizeof(InterestRecord) == 264 && sizeof(RuleRecord) == 272);
static_assert(sizeof(TopicHeader) == 33'664 && sizeof(Lane) == 64 && sizeof(SlotHeader) == block_bytes);
static_assert(sizeof(TallyHeader) == 34'768 && sizeof(SlotState) == 4);
static_assert(sizeof(TopicHeader) % apart == 0 && apart % block_bytes == 0);

}  // namespace reel::shm
