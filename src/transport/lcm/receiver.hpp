#pragma once

#include <compare>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shm/interest.hpp"
#include "transport/lcm/assembly.hpp"
#include "transport/lcm/numbering.hpp"
#include "transport/source.hpp"

namespace reel::transport::lcm {

/// A datagram, as the socket gave it.
struct Arrival {
  std::uint64_t sender = 0;  ///< Its address and port.
  ByteView bytes;
  os::Time time;            ///< Never before that of an earlier call.
  std::uint64_t drops = 0;  ///< How many datagrams the socket had dropped before it.
  bool shared = false;      ///< It came from the bus's own port, which several senders of a host may use.
};

/// Past one of these, what has been idle for longest is given up.
struct Limits {
  std::size_t senders = 4096;
  std::size_t partial_messages = 1024;
  std::size_t partial_bytes =
      message_bytes_max + message_bytes_max / 4;  ///< The largest message, and others beside it.
  std::size_t channels = 4096;                    ///< Remembered as wanted or not.
};

/// Turns datagrams into messages, and accounts for those that never came, by the rules in docs/lcm.md. It has no socket
/// and no clock. Use from one thread.
class Receiver {
 public:
  using Wanted = std::function<bool(shm::TopicName)>;

  /// `joined` is when the socket began to listen.
  Receiver(Wanted wanted, os::Time joined, Limits limits = {});

  /// The wanted message that `arrival` completes, if any. Its views last as long as the datagram, until the next call.
  [[nodiscard]] std::optional<Sample> receive(const Arrival& arrival);
  /// Gives up what is overdue. All that arrived before `now` has been received, and the socket has dropped `drops`.
  void advance(os::Time now, std::uint64_t drops);
  /// Gives up the rest: nothing arrived after `now`, and nothing will.
  void finish(os::Time now, std::uint64_t drops);

  /// The next Gap or Notice, if any. Take them all between the calls above.
  [[nodiscard]] Event take();
  /// Whether advance() may yet find a loss without further traffic.
  [[nodiscard]] bool waiting() const;
  [[nodiscard]] std::size_t held_bytes() const noexcept { return held_bytes_; }

 private:
  /// An address and a port, and which of the senders there.
  struct Id {
    std::uint64_t port = 0;
    std::size_t sharer = 0;

    auto operator<=>(const Id&) const = default;
  };

  struct Sender {
    Numbering numbering;
    Recent recent;
    os::Time heard;
    std::uint64_t drops = 0;  ///< As of its last datagram.
    std::uint16_t fragments_min = UINT16_MAX;
    std::uint16_t fragments_max = 1;
    bool sent_wanted = false;
    bool sent_unwanted = false;
    bool began_in_overflow = false;     ///< Its first messages may have been dropped, which leaves no gap.
    std::vector<std::size_t> channels;  ///< Their hashes, if it shares its port.

    /// All that we have heard from it, we did not ask for.
    [[nodiscard]] bool foreign() const noexcept { return sent_unwanted && !sent_wanted; }
  };

  using Senders = std::map<Id, Sender>;

  struct Partial {
    Assembly assembly;
    Numbering::Place place;
    os::Time began;
    std::uint64_t drops = 0;  ///< As of its sender's last datagram before it.
    os::Time progressed;
    std::uint32_t senders_next = 0;  ///< When it last progressed.
    std::string channel;             ///< Empty until its first fragment comes.
    std::uint64_t digest = 0;
    std::uint64_t tail = 0;  ///< As in Recent::Message.
    bool unwanted = false;
    bool mixed = false;  ///< It may have taken a fragment of another sender.
  };
  /// By sender and sequence number.
  using Partials = std::map<std::pair<Id, std::uint32_t>, Partial>;

  /// The kernel counts datagrams. Sequence numbers then tell which messages they were, unless nothing follows.
  struct Overflow {
    std::uint64_t drops = 0;
    /// Drops that no known loss explains, if each took as few datagrams as it could, and if as many.
    std::uint64_t unexplained_max = 0;
    std::uint64_t unexplained_min = 0;
    std::optional<os::Time> noticed;  ///< Set until those have been judged.
    os::Time happened;                ///< The latest drop. It followed the last datagram that found room.

    void note(std::uint64_t total, os::Time last_arrival, os::Time now);
    void explain(std::uint64_t fewest, std::uint64_t most);
  };

  // Senders that share a port, in shared_port.cpp.
  std::ranges::subrange<Senders::iterator> sharers(std::uint64_t port);
  /// Nothing for a repeat.
  std::optional<Id> tell_apart(std::uint64_t port, const Fragment& fragment);
  std::optional<Id> continued_by(std::uint64_t port, const Fragment& fragment);
  std::optional<Id> skipping_to(std::uint64_t port, const Fragment& fragment);
  Id newcomer(std::uint64_t port);
  Partial* partial_like(Id id, const Fragment& fragment);
  void guard_against_mixing(Id id, Partial& partial, const Fragment& fragment);
  static void note_channel(Sender& sender, std::string_view channel);

  Sender& sender_of(Id id, const Arrival& arrival);
  void forget_idlest(std::ranges::subrange<Senders::iterator> among);
  Numbering::Place begin_message(Id id, Sender& sender, const Arrival& arrival, const Fragment& fragment);
  bool wants(Sender& sender, std::string_view channel);
  std::optional<Sample> accept(Id id, Sender& sender, const Arrival& arrival, const Fragment& fragment);
  std::optional<Sample> assemble(Sender& sender, Partials::iterator found, const Fragment& fragment);
  Partials::iterator abandon(Partials::iterator found);
  void abandon_all_of(Id id);
  Partials::iterator erase(Partials::iterator found);
  void expire(os::Time cutoff);
  void report(Sender& sender);
  void judge_overflow();

  Wanted wanted_;
  Limits limits_;
  os::Time joined_;
  os::Time now_ = joined_;
  os::Time expired_ = joined_;
  os::Time last_arrival_ = joined_;
  std::map<std::string, bool, std::less<>> verdicts_;
  Senders senders_;
  Partials partials_;
  std::size_t held_bytes_ = 0;
  Overflow overflow_;
  std::uint16_t fragments_max_ = 1;
  bool heard_unwanted_ = false;
  bool heard_garbage_ = false;
  bool told_of_mixing_ = false;
  std::deque<Event> events_;
  // The last message assembled. The next one reuses its memory.
  std::string channel_;
  Bytes message_;
};

}  // namespace reel::transport::lcm
