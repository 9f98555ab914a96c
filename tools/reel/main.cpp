#include <csignal>

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/stop_signal.hpp"

namespace {

void prepare_process() {
  reel::cli::die_of_stop_signals_as_init();
  // A reader that went away and a file-size limit are errors to report, not reasons to die in the middle of a write.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  // Were one of these closed, the next file opened would take its number and receive our output.
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(fd, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  }

  // Each publisher costs descriptors, and the usual soft limit of 1024 only serves select().
  if (rlimit limit{}; ::getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &limit);
  }
}

}  // namespace

int main(int argc, char** argv) {
  using namespace reel::cli;
  prepare_process();
  const Exit status = dispatch(
      {record_command(),  status_command(), ctl_command(),     doctor_command(), info_command(),   verify_command(),
       recover_command(), report_command(), cat_command(),     play_command(),   cut_command(),    merge_command(),
       convert_command(), ls_command(),     offload_command(), pub_command(),    topics_command(), echo_command(),
       serve_command(),   call_command(),   bench_command(),   dimos_command()},
      {argv, static_cast<std::size_t>(argc)});
  // An orderly exit would wait for the thread that is stuck writing to stderr.
  if (!flush_log()) ::_exit(static_cast<int>(status));
  return static_cast<int>(status);
}
