#include <fmt/format.h>
#include <unistd.h>

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/json.hpp"
#include "cli/payload.hpp"
#include "os/text.hpp"
#include "reel/rpc_client.hpp"

namespace reel::cli {
namespace {

struct Arguments {
  std::string name;
  std::string method = "echo";
  std::string data;
  os::Duration timeout = std::chrono::seconds(5);
  bool json = false;
};

std::string describe(const Bytes& reply, os::Duration elapsed, bool json) {
  if (!json && ::isatty(STDOUT_FILENO) == 0) return std::string(os::text_of(reply)) + '\n';
  const ShownPayload shown = show_payload(reply, reply.size());
  if (!json) return shown.content + '\n';
  return Json::line_of({{"size", std::uint64_t{reply.size()}}, {shown.form, shown.content}, {"duration_s", elapsed}});
}

Exit call(const Arguments& arguments) {
  const os::Time start = os::Clock::now();
  Bytes reply;
  try {
    reply = Client(arguments.name).call(arguments.method, os::bytes_of(arguments.data), arguments.timeout);
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("{}: {}", to_string(error.code()), error.what()));
  }
  print_result(describe(reply, os::Clock::now() - start, arguments.json));
  return Exit::complete;
}

}  // namespace

Command call_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {
      .name = "call",
      .summary = "Call an RPC server, and print its reply",
      .examples =
          "  reel call demo --data hello\n"
          "  reel call arm --method home --timeout 30s",
      .options = {{"NAME", "", "The server's name", store(arguments->name), Occurs::once},
                  {"--method", "METHOD", "The method to call (default echo)", store(arguments->method)},
                  {"--data", "TEXT", "The request (default: empty)", store(arguments->data, std::identity())},
                  {"--timeout", "TIME", "How long to wait for the reply (default 5s)",
                   store(arguments->timeout, parse_positive_duration)},
                  json_option(arguments->json)},
      .run = [arguments] { return call(*arguments); },
  };
}

}  // namespace reel::cli
