#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "input/playlist.hpp"
#include "msg/cdr/translator.hpp"
#include "reel/play.hpp"
#include "transport/sink.hpp"

namespace reel::replay {

/// Finds each message of a play its port, and the form in which that takes it. What is held back or skipped is said
/// and reported. Calls throw Error.
class Router {
 public:
  using Form = msg::Ros2Translator::Form;

  /// Its views are valid until the next is routed.
  struct Outgoing {
    transport::Port& port;
    Form form;
    ByteView source;   ///< In its track's type.
    ByteView message;  ///< As the port takes it.
  };

  /// Opens all ports at once, so that a topic's first message is not late and a lack of memory shows before anything
  /// plays. The arguments must outlive it.
  Router(input::Input& input, input::Playlist& playlist, transport::Sink& sink, const PlayOptions& options,
         PlayReport& report);

  /// Reads the message of the playlist's last cue. Nothing if it is not played.
  [[nodiscard]] std::optional<Outgoing> route(const input::Cue& cue);
  /// Puts `source`, which has the same layout, in place of what was routed.
  void replace(const input::Cue& cue, Outgoing& out, ByteView source);
  /// Throws Error(not_found) unless a stream of that name or topic is played.
  void require_played(const std::string& stream) const;
  /// Counts the message of a cue as skipped after all.
  void skip_message(const input::Cue& cue, const std::string& reason);
  /// Those that have a port.
  [[nodiscard]] const std::set<std::string>& topics() const { return topics_; }

 private:
  struct Route {
    bool is_open = false;  ///< If its track had no rows, the first message opens it.
    /// Empty if the track is not played. A null port could not be opened.
    std::map<Form, std::unique_ptr<transport::Port>> ports;
    std::optional<msg::Ros2Translator> translator;
    bool told_stale = false;
    std::optional<std::size_t> skipped;  ///< Its place in the report.
  };

  /// The first track on a topic.
  struct Holder {
    const input::Track* track = nullptr;
    std::string type;
  };

  [[nodiscard]] bool is_stale_command(const input::Cue& cue);
  void open_routes();
  void open_route(std::size_t index);
  [[nodiscard]] std::string why_unplayable(const input::Track& track, const Route& route) const;
  [[nodiscard]] Form first_form(std::size_t index);
  void open_port(std::size_t index, Form form);
  [[nodiscard]] std::unique_ptr<transport::Port> open_ros_port(std::size_t index, Form form);
  [[nodiscard]] bool claim(const input::Track& track, const std::string& topic, const std::string& type, bool may_move);
  void skip(std::size_t index, std::string_view what, const std::string& reason);

  input::Input& input_;
  input::Playlist& playlist_;
  transport::Sink& sink_;
  const PlayOptions& options_;
  PlayReport& report_;
  bool is_ros2_;
  std::deque<Route> routes_;  ///< By track.
  std::map<std::string, Holder> holders_;
  std::set<std::string> topics_;
  Bytes translated_;
};

}  // namespace reel::replay
