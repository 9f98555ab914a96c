#include "transport/zenoh/session.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "os/error.hpp"
#include "os/file/fd.hpp"
#include "os/file/lock_file.hpp"
#include "os/text.hpp"

namespace reel::transport {
namespace {

using Config = ZenohOwned<z_owned_config_t>;

/// Zenoh would retry for ever, and in silence, an endpoint that can never work.
void check_endpoint(std::string_view endpoint) {
  constexpr std::array<std::string_view, 5> with_port{"tcp", "udp", "tls", "quic", "ws"};
  constexpr std::array<std::string_view, 4> others{"unixsock-stream", "unixpipe", "serial", "vsock"};
  const std::string_view locator = endpoint.substr(0, endpoint.find_first_of("?#"));
  const std::string_view protocol = locator.substr(0, locator.find('/'));
  const std::string_view address = locator.substr(std::min(locator.size(), protocol.size() + 1));
  bool sound = !address.empty() && std::ranges::count(others, protocol) > 0;
  if (const std::size_t colon = address.rfind(':'); colon != std::string_view::npos && colon > 0) {
    sound |= std::ranges::count(with_port, protocol) > 0 &&
             os::parse_integer<std::uint16_t>(address.substr(colon + 1)) && !address.starts_with('/');
  }
  if (sound && endpoint.find_first_of("\"\\") == std::string_view::npos) return;
  throw Error(Errc::invalid_argument,
              fmt::format("'{}' is not a Zenoh endpoint; write it like tcp/192.0.2.1:7447", os::printable(endpoint)));
}

void set(Config& config, const char* key, const std::string& json) {
  if (zc_config_insert_json5(z_loan_mut(config.value), key, json.c_str()) == Z_OK) return;
  throw Error(Errc::invalid_argument, fmt::format("Zenoh refuses {} as its {}: {}; correct that setting",
                                                  os::printable(json), os::printable(key), zenoh_reason()));
}

void set_endpoints(Config& config, const char* key, const std::vector<std::string>& endpoints) {
  if (endpoints.empty()) return;
  std::ranges::for_each(endpoints, check_endpoint);
  set(config, key, fmt::format("[\"{}\"]", fmt::join(endpoints, "\",\"")));
}

std::string value_of(const Config& config, const char* key) {
  ZenohOwned<z_owned_string_t> json;
  if (zc_config_get_from_str(z_loan(config.value), key, &json.value) != Z_OK) return "null";
  return std::string(view_of(z_loan(json.value)));
}

void load(Config& config, const std::filesystem::path& file) {
  std::ignore = os::Fd::open(file, O_RDONLY);  // For the usual message if it is missing.
  if (zc_config_from_file(&config.value, file.c_str()) == Z_OK) return;
  throw Error(Errc::invalid_argument, fmt::format("Zenoh cannot use the config file {}: {}; correct the file",
                                                  os::printable(file.string()), zenoh_reason()));
}

/// Zenoh's peers listen on all interfaces, and pass on to this computer's peers whatever comes in. So we listen on
/// loopback, unless the settings say where, or ask for the network by scouting on it. A router is there to be dialled.
void listen_on_loopback(Config& config) {
  constexpr const char* endpoints = "listen/endpoints";
  Config usual;
  z_config_default(&usual.value);
  const std::string interface = value_of(config, "scouting/multicast/interface");
  const bool scouts_network = value_of(config, "scouting/multicast/enabled") != "false" && interface != "\"lo\"" &&
                              interface != "\"127.0.0.1\"" && interface != "\"::1\"";
  if (scouts_network || value_of(config, "mode") == "\"router\"" ||
      value_of(config, endpoints) != value_of(usual, endpoints))
    return;
  set(config, endpoints, R"({"peer": ["tcp/127.0.0.1:0"]})");
}

void apply_overrides(Config& config, std::string_view text) {
  while (!text.empty()) {
    const std::string_view setting = text.substr(0, text.find(';'));
    text.remove_prefix(std::min(text.size(), setting.size() + 1));
    const std::string key = boost::trim_copy(std::string(setting.substr(0, setting.find('='))));
    if (key.empty()) continue;
    if (setting.find('=') == std::string_view::npos) {
      throw Error(Errc::invalid_argument,
                  fmt::format("'{}' has no value; write it like mode=\"client\"", os::printable(setting)));
    }
    set(config, key.c_str(), std::string(setting.substr(setting.find('=') + 1)));
  }
}

void start_from(Config& config, const ZenohBase& base) {
  const auto from_variable = [&config](const char* name, auto use) {
    if (name == nullptr || os::environment(name).empty()) return false;
    try {
      use(config, os::environment(name));
    } catch (const Error& error) {
      throw Error(error.code(), fmt::format("{}: {}", name, error.what()));
    }
    return true;
  };
  if (!from_variable(base.file_variable, load) && zc_config_from_str(&config.value, base.defaults) != Z_OK) {
    throw Error(Errc::system,
                fmt::format("Zenoh refuses reel's defaults: {}; give it a config file instead", zenoh_reason()));
  }
  from_variable(base.override_variable, apply_overrides);
}

void configure(Config& config, const ZenohOptions& options, const ZenohBase& base) {
  if (options.config.empty()) {
    start_from(config, base);
  } else {
    load(config, options.config);
  }
  if (!options.mode.empty()) set(config, "mode", fmt::format("\"{}\"", options.mode));
  set_endpoints(config, "connect/endpoints", options.connect);
  set_endpoints(config, "listen/endpoints", options.listen);
  if (options.multicast) set(config, "scouting/multicast/enabled", fmt::to_string(*options.multicast));
  if (!options.scout_addr.empty()) set(config, "scouting/multicast/address", fmt::format("\"{}\"", options.scout_addr));
  if (options.gossip) set(config, "scouting/gossip/enabled", fmt::to_string(*options.gossip));
  if (options.connect_timeout) {
    const auto timeout = std::chrono::ceil<std::chrono::milliseconds>(*options.connect_timeout);
    set(config, "connect/timeout_ms", fmt::to_string(timeout.count()));
  }
  // dimos scouts on loopback only. So we meet it there, and do not record every robot on the network.
  constexpr const char* interface = "scouting/multicast/interface";
  if (!options.interface.empty()) set(config, interface, fmt::format("\"{}\"", options.interface));
  if (base.scouts_on_loopback && value_of(config, interface) == "null") set(config, interface, "\"lo\"");
  listen_on_loopback(config);
  // Zenoh takes back a shared-memory buffer that its receiver is late for, and tells nobody.
  set(config, "transport/shared_memory/enabled", "false");
}

}  // namespace

bool zenoh_inherited() noexcept {
  static const os::ForkGuard first_use;
  return first_use.inherited();
}

void refuse_inherited_zenoh() {
  if (!zenoh_inherited()) return;
  throw Error(Errc::invalid_argument,
              "this process was forked after its parent had used Zenoh, which does not survive a fork; fork before "
              "that, or start a new program, as Python's multiprocessing does with the start method \"spawn\"");
}

std::string zenoh_reason() {
  std::string reason = "it gives no reason";
#ifdef Z_FEATURE_UNSTABLE_API
  z_view_string_t last;
  zc_get_last_error(&last);
  reason = view_of(z_loan(last));
#endif
  // Each layer appends " at FILE.rs:LINE.", which means nothing to our user.
  for (std::size_t end = 0; (end = reason.find(".rs:")) != std::string::npos;) {
    const std::size_t begin = std::min(reason.rfind(" at ", end), end);
    reason.erase(begin, std::min(reason.find_first_not_of("0123456789.", end + 4), reason.size()) - begin);
  }
  boost::erase_all(reason, "already ");  // Scripts wait for the word "ready".
  std::ranges::replace(reason, '\n', ' ');
  return os::printable(reason);
}

ZenohSession::ZenohSession(const ZenohOptions& options, const ZenohBase& base) {
  refuse_inherited_zenoh();
  Config config;
  configure(config, options, base);
  const std::string patience = value_of(config, "transport/link/tx/queue/congestion_control/block/wait_before_close");
  const std::int64_t microseconds = os::parse_integer<std::int64_t>(patience).value_or(0);
  if (microseconds > 0) block_patience_ = std::chrono::microseconds(microseconds);
  const bool client = value_of(config, "mode") == "\"client\"";
  if (z_open(&session_.value, z_move(config.value), nullptr) == Z_OK) return;
  throw Error(Errc::system,
              fmt::format("cannot open a Zenoh session: {}; {}", zenoh_reason(),
                          client ? "a client needs a running router, so start one or check the endpoint to connect to"
                                 : "check that the endpoints to listen on are free and belong to this computer"));
}

ZenohSession::~ZenohSession() { close(std::chrono::milliseconds(250)); }

bool ZenohSession::close([[maybe_unused]] std::chrono::milliseconds patience) noexcept {
  if (zenoh_inherited() || std::exchange(closed_, true)) return true;
  z_close_options_t options;
  z_close_options_default(&options);
#ifdef Z_FEATURE_UNSTABLE_API
  options.internal_timeout_ms = static_cast<std::uint32_t>(patience.count());
#endif
  return z_close(z_loan_mut(session_.value), &options) == Z_OK;
}

std::set<std::string> ZenohSession::peers() const {
  std::set<std::string> ids;
  const auto add = [](const z_id_t* id, void* found) {
    static_cast<std::set<std::string>*>(found)->emplace(reinterpret_cast<const char*>(id->id), sizeof id->id);
  };
  for (const auto list : {z_info_peers_zid, z_info_routers_zid}) {
    z_owned_closure_zid_t each;
    z_closure_zid(&each, add, nullptr, &ids);
    list(get(), z_move(each));
  }
  return ids;
}

}  // namespace reel::transport
