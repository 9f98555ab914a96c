// Records, reads and exports, which between them need every library that reel links.

#include <iostream>

#include <reel/reel.hpp>

int main() try {
  {
    const reel::Recorder recorder({.output = "run.db", .on_existing = reel::OnExisting::overwrite});
    reel::Publisher("/hello").publish(std::as_bytes(std::span("hello")));
  }
  const reel::Verification checked = reel::Recording("run.db").verify();
  const reel::ExportReport exported = reel::convert("run.db", "run.mcap", {.force = true});
  return checked.problems.empty() && checked.rows_checked == 1 && exported.messages == 1 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
