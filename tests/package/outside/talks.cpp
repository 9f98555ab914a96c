// Uses topics and calls, and nothing else of reel.

#include <algorithm>
#include <iostream>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_future.hpp>
#include <reel/publisher.hpp>
#include <reel/rpc_client.hpp>
#include <reel/rpc_server.hpp>
#include <reel/subscriber.hpp>

int main() try {
  const reel::ByteView hello = std::as_bytes(std::span("hello"));
  reel::Subscriber subscriber({"/hello"});
  reel::Publisher("/hello").publish(hello);
  const reel::Message message = subscriber.receive(std::chrono::seconds(60)).value();

  boost::asio::thread_pool pool(1);
  reel::Server server(pool.get_executor(), "mirror");
  server.serve_blocking("echo", [](const reel::Request& request) { return request.payload; });
  auto served = boost::asio::co_spawn(pool, server.run(), boost::asio::use_future);
  const reel::Bytes reply = reel::Client("mirror").call("echo", message.data(), std::chrono::seconds(60));
  server.stop();
  served.get();
  return std::ranges::equal(reply, hello) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
