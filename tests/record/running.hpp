#pragma once

// A Session is the whole recorder but for its coroutines, which spares a test the compiling of Asio.

#include <deque>
#include <map>

#include "os/wait/event_fd.hpp"
#include "record/helpers.hpp"
#include "record/session.hpp"
#include "support/fault_vfs.hpp"

namespace reel::test {

using record::Session;

/// Steps that are not under test take as long as a busy machine needs.
inline constexpr record::Graces unhurried{patience, patience, patience};

inline record::Wiring wire(const RecorderOptions& options, const FaultVfs* vfs, record::Graces graces) {
  record::Wiring wiring = record::Wiring::of(options);
  if (vfs != nullptr) wiring.store.vfs = vfs->name();
  wiring.graces = graces;
  return wiring;
}

struct Running : Session {
  explicit Running(const RecorderOptions& options, const FaultVfs* vfs = nullptr, record::Graces graces = unhurried)
      : Session(options, wire(options, vfs, graces)) {
    start();
  }
};

inline bool finished(Session& session) { return session.handover().state.finished(); }

/// Stops the session, and gives its report.
inline Report finish(Session& session) {
  session.stop();
  EXPECT_TRUE(eventually([&] { return finished(session); }));
  return session.handover().board.status().report;
}

inline void append(Session& session, std::string_view channel, ByteView payload) {
  EXPECT_EQ(session.try_append(channel, payload), Admission::accepted) << channel;
}

struct StoredRow {
  double ts = 0;
  double reception_ts = 0;
  Bytes message;  ///< Decoded.
  std::optional<Pose> pose;
};

/// The rows of a sound file, by stream.
inline std::map<std::string, std::vector<StoredRow>> stored_rows() {
  verified_report();
  std::map<std::string, std::vector<StoredRow>> rows;
  Recording(output()).read([&](const Row& row) {
    Bytes message = make_codec(row.codec == "hooked" ? "raw" : row.codec)->decode(row.payload);
    rows[std::string(row.stream)].push_back({row.ts, row.reception_ts, std::move(message), row.pose});
    return true;
  });
  return rows;
}

inline StreamReport stream_in(const Report& report, std::string_view name) {
  const auto found = std::ranges::find(report.streams, name, &StreamReport::name);
  EXPECT_NE(found, report.streams.end()) << name;
  return found != report.streams.end() ? *found : StreamReport{};
}

/// Gives the events of a script, whose views must outlive it, and then nothing.
struct ScriptedSource final : transport::Source {
  transport::Event poll() override {
    if (script.empty()) return {};
    transport::Event next = std::move(script.front());
    script.pop_front();
    return next;
  }
  bool prepare_wait() override { return true; }
  [[nodiscard]] int fd() const noexcept override { return event.fd(); }
  [[nodiscard]] std::string_view blind_spot() const noexcept override { return blind; }
  [[nodiscard]] bool numbers_strictly() const noexcept override { return strict; }
  void close() override {}

  std::deque<transport::Event> script;
  std::string_view blind;
  bool strict = false;
  os::EventFd event;
};

inline record::Wiring scripted(std::deque<transport::Event> script, std::string_view blind_spot = {}) {
  auto source = std::make_unique<ScriptedSource>();
  source->script = std::move(script);
  source->blind = blind_spot;
  record::Wiring wiring{.graces = unhurried};
  wiring.sources.push_back(std::move(source));
  return wiring;
}

}  // namespace reel::test
