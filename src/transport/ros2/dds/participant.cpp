#include "transport/ros2/dds/participant.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <map>
#include <utility>
#include <vector>

#include <dds/ddsrt/log.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "os/error.hpp"
#include "os/file/lock_file.hpp"
#include "os/wait/mutex.hpp"
#include "transport/ros2/dds/addresses.hpp"
#include "transport/ros2/dds/config.hpp"

namespace reel::transport::dds {
namespace {

/// What one participant has heard of Cyclone's log.
struct Warnings {
  std::vector<std::string> lines;
  std::function<void(std::string)> warn;  ///< Null while it starts, when the lines may turn out to be an error's cause.

  void pass_on(const std::string& line) const {
    warn(
        fmt::format("Cyclone DDS: {}{}", line,
                    &line == &lines.back() && lines.size() == Participant::warnings_max ? " (no more are shown)" : ""));
  }
};

struct Domain {
  dds_entity_t entity = 0;  ///< 0 if the program around us made it.
  std::size_t members = 0;
};

/// Cyclone has one log for the process, and one instance of each domain.
struct Process {
  os::Mutex domains_mutex;
  std::map<std::uint32_t, Domain> domains REEL_GUARDED_BY(domains_mutex);
  /// Taken under Cyclone's locks, so nothing of Cyclone's is called under it.
  os::Mutex log_mutex;
  std::vector<Warnings*> listeners REEL_GUARDED_BY(log_mutex);
};

Process& process() {
  static auto* const only = new Process;  // Cyclone's threads may outlive the static objects.
  return *only;
}

void on_log(void* /*context*/, const dds_log_data_t* data) noexcept {
  try {
    std::string_view text(data->message, data->size);
    if (text.ends_with('\n')) text.remove_suffix(1);
    // It says this of every port that it calls, which would use up `warnings_max` whenever the Wi-Fi drops out.
    if (text.starts_with("ddsi_udp_conn_write to ")) {
      text =
          "cannot send to some nodes; if topics go missing, check the network, and restart reel if its address changed";
    }
    const std::string line = os::printable(text);
    // Cyclone aborts next, so nobody would get to print it.
    if ((data->priority & DDS_LC_FATAL) != 0) fmt::print(stderr, "Cyclone DDS: {}\n", line);
    Process& all = process();
    const os::Lock lock(all.log_mutex);
    for (Warnings* heard : all.listeners) {
      if (heard->lines.size() == Participant::warnings_max || std::ranges::count(heard->lines, line) > 0) continue;
      heard->lines.push_back(line);
      if (heard->warn) heard->pass_on(heard->lines.back());
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): there is no memory to say it with.
  }
}

}  // namespace

/// A share in a domain and in the log.
class Participant::Membership {
 public:
  explicit Membership(std::uint32_t domain) : id_(domain) {
    const os::Lock domains(all_.domains_mutex);
    if (all_.domains.empty()) dds_set_log_sink(on_log, nullptr);
    ++all_.domains[id_].members;
    const os::Lock log(all_.log_mutex);
    all_.listeners.push_back(&heard_);
  }
  Membership(const Membership&) = delete;
  Membership& operator=(const Membership&) = delete;

  ~Membership() {
    if (inherited()) return;
    {
      const os::Lock log(all_.log_mutex);
      std::erase(all_.listeners, &heard_);
    }
    const os::Lock domains(all_.domains_mutex);
    const auto domain = all_.domains.find(id_);
    if (--domain->second.members > 0) return;
    if (domain->second.entity > 0) dds_delete(domain->second.entity);
    all_.domains.erase(domain);
    if (all_.domains.empty()) dds_set_log_sink(nullptr, nullptr);
  }

  dds_entity_t join(const Surroundings& around, std::function<void(std::string)> warn) {
    const os::Lock domains(all_.domains_mutex);
    dds_entity_t result = dds_create_domain(id_, config_for(around).c_str());
    if (result > 0) {
      prefer_reachable_addresses();
      all_.domains[id_].entity = result;
    }
    const bool exists = result > 0 || result == DDS_RETCODE_PRECONDITION_NOT_MET;
    if (exists) result = dds_create_participant(id_, nullptr, nullptr);

    const os::Lock log(all_.log_mutex);
    if (result < 0) {
      if (heard_.lines.empty()) heard_.lines.emplace_back(dds_strretcode(result));
      throw Error(around.uri.empty() ? Errc::system : Errc::invalid_argument,
                  fmt::format("cannot join DDS domain {}: {}; {}", id_, fmt::join(heard_.lines, "; "),
                              around.uri.empty() ? "check that the loopback interface is up, and that UDP is allowed"
                                                 : "correct CYCLONEDDS_URI, or unset it"));
    }
    heard_.warn = std::move(warn);
    for (const std::string& line : heard_.lines) heard_.pass_on(line);
    return result;
  }

 private:
  Process& all_ = process();
  const std::uint32_t id_;
  Warnings heard_;
};

bool inherited() noexcept {
  static const os::ForkGuard first_use;
  return first_use.inherited();
}

void refuse_inherited() {
  if (!inherited()) return;
  throw Error(Errc::invalid_argument,
              "this process was forked after its parent had used DDS, which does not survive a fork; fork before "
              "that, or start a new program, as Python's multiprocessing does with the start method \"spawn\"");
}

dds_return_t checked(dds_return_t result, std::string_view what) {
  if (result >= 0) return result;
  throw Error(Errc::system, fmt::format("DDS cannot {}: {}; check CYCLONEDDS_URI, and that memory is not short", what,
                                        dds_strretcode(result)));
}

Participant::Participant(std::function<void(std::string)> warn) {
  refuse_inherited();
  const Surroundings around = surroundings();
  membership_ = std::make_unique<Membership>(around.domain);
  participant_ = membership_->join(around, std::move(warn));
}

Participant::~Participant() {
  if (!inherited()) dds_delete(participant_);
}

}  // namespace reel::transport::dds
