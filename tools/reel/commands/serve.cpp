#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <fmt/format.h>

#include "async/await.hpp"
#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/stop_signal.hpp"
#include "reel/rpc_server.hpp"
#include "transport/shm/entry.hpp"

namespace reel::cli {
namespace {

namespace asio = boost::asio;

struct Arguments {
  std::string name;
  ServerOptions options{.threading = Threading::single};
};

asio::awaitable<Bytes> echo(Request request) { co_return std::move(request.payload); }

Exit serve(const Arguments& arguments) {
  catch_stop_signals();
  std::ignore = os::wait_path();  // A bad REEL_IO fails before `ready`.
  asio::io_context io;
  Server server(io.get_executor(), arguments.name, arguments.options);
  server.serve("echo", echo);
  async::Readable stop(io.get_executor(), stop_descriptor());
  stop.wait([&](const boost::system::error_code& /*error*/) { server.stop(); });
  std::exception_ptr failure;
  asio::co_spawn(io, server.run(), [&](std::exception_ptr thrown) {
    failure = std::move(thrown);
    stop.cancel();
  });
  log(LogLevel::info,
      fmt::format("ready: serving '{}' in {} until stopped", arguments.name, transport::describe_domain()));
  io.run();
  if (failure) std::rethrow_exception(failure);
  return Exit::complete;
}

}  // namespace

Command serve_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {
      .name = "serve",
      .summary = "Run an RPC server whose method `echo` replies with the request",
      .examples =
          "  reel serve demo                            then, in another terminal: reel call demo --data hello\n"
          "  reel serve demo --message-size-max 8MiB    for images",
      .options = {{"NAME", "", "The name by which callers find this server", store(arguments->name), Occurs::once},
                  {"--message-size-max", "SIZE", "The largest request and reply (default 64KiB)",
                   store(arguments->options.message_bytes_max, parse_positive_size)}},
      .run = [arguments] { return serve(*arguments); },
  };
}

}  // namespace reel::cli
