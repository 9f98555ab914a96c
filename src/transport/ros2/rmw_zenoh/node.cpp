#include "transport/ros2/rmw_zenoh/node.hpp"

#include <utility>

#include <fmt/format.h>

#include "os/error.hpp"
#include "os/text.hpp"

namespace reel::transport::rmw_zenoh {
namespace {

/// As rmw_zenoh's, with two exceptions. It dials again sooner, since what is sent before the link is up is missing. And
/// it keeps Zenoh's own timeouts, which are shorter, so that nodes soon cut off a reel that hangs.
constexpr const char* node_defaults = R"({
  connect: {
    endpoints: {peer: ["tcp/localhost:7447"], client: ["tcp/localhost:7447"]},
    retry: {period_init_ms: 100, period_max_ms: 500},
  },
  listen: {endpoints: {peer: ["tcp/127.0.0.1:0"], router: ["tcp/[::]:7447"]}},
  scouting: {multicast: {enabled: false}, gossip: {target: {router: ["router", "peer"], peer: ["router"]}}},
  timestamping: {enabled: true},
})";

}  // namespace

ZenohBase node_settings() {
  return {.defaults = node_defaults,
          .file_variable = "ZENOH_SESSION_CONFIG_URI",
          .override_variable = "ZENOH_CONFIG_OVERRIDE",
          .scouts_on_loopback = false};
}

void refuse_stable_zenoh() {
  throw Error(Errc::not_found,
              "this zenoh-c lacks the unstable API, which rmw_zenoh's transient-local topics need; build reel with "
              "conda-forge's libzenohc, which tools/setup installs");
}

z_view_keyexpr_t view_key(const std::string& key) {
  z_view_keyexpr_t view;
  if (z_view_keyexpr_from_str(&view, key.c_str()) == Z_OK) return view;
  throw Error(Errc::invalid_argument,
              fmt::format("'{}' is not a valid Zenoh key; leave this topic out", os::printable(key)));
}

Node::Node(const ZenohSession& session, std::uint32_t domain, std::string_view job) : session_(session) {
  const z_id_t id = z_info_zid(session.get());
  ZenohOwned<z_owned_string_t> text;
  z_id_to_string(&id, &text.value);
  const std::string_view digits = view_of(z_loan(text.value));
  owner_ = {domain, std::string(digits), fmt::format("{}_{}", job, digits.substr(0, 8))};
  declare(node_token(owner_));
}

Gid Node::announce(const Endpoint& endpoint) {
  const std::string token = token_of(owner_, declared_.size(), endpoint);
  declare(token);
  return gid_of(token);
}

void Node::declare(const std::string& token) {
  const z_view_keyexpr_t key = view_key(token);
  if (z_liveliness_declare_token(session_.get(), &declared_.emplace_back().value, z_loan(key), nullptr) == Z_OK) return;
  throw Error(Errc::system, fmt::format("cannot announce {} on Zenoh: {}; check the session's settings",
                                        os::printable(token), zenoh_reason()));
}

void Node::watch(ZenohListener& listener, std::function<void(std::string_view, bool)> see) const {
  const std::string all = all_tokens(owner_.domain);
  const z_view_keyexpr_t key = view_key(all);
  listener.watch_tokens(z_loan(key), [owner = owner_, tell = std::move(see)](const z_loaned_sample_t* sample) {
    const std::string_view token = key_of_sample(sample);
    if (!is_token_of(owner, token)) tell(token, z_sample_kind(sample) == Z_SAMPLE_KIND_PUT);
  });
  // A query would say when it is done, but in a peer it often ends before its replies have come.
  listener.await_pause();
}

std::string Node::loneliness() const {
  if (!session_.peers().empty()) return {};
  return "no rmw_zenoh router answers yet, and reel keeps trying; start one with `ros2 run rmw_zenoh_cpp rmw_zenohd`, "
         "or check the endpoint to connect to";
}

}  // namespace reel::transport::rmw_zenoh
