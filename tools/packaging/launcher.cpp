// bin/reel of the full tarball. zenoh-c is only a shared library, so the real program needs a loader and a glibc, and
// the robot's may be too old. A program can name its loader only by an absolute path, so this static one starts ours.

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include <unistd.h>

namespace {

int fail(const std::string& path, const char* advice) {
  std::fprintf(stderr, "reel: cannot start: %s: %s; %s\n", path.c_str(), std::strerror(errno), advice);
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  // Unlike argv[0], this has every symbolic link resolved.
  std::string self(PATH_MAX, '\0');
  const ssize_t size = ::readlink("/proc/self/exe", self.data(), self.size());
  if (size < 0) return fail("/proc/self/exe", "mount /proc");
  self.resize(static_cast<std::size_t>(size));
  const std::string folder = self.substr(0, self.rfind('/')) + "/../libexec/reel/";

  // The kernel names a process after the file that it runs, so the loader goes by the name that pgrep should find.
  std::string loader = folder + "reel";
  std::string program = folder + "program";
  // It replaces LD_LIBRARY_PATH, where ROS has libraries of its own. The loader would split a real path at a colon.
  std::string option = "--library-path";
  std::string origin = "$ORIGIN";
  std::vector arguments{argv[0], option.data(), origin.data(), program.data()};
  arguments.insert(arguments.end(), argv + 1, argv + argc + 1);
  // Such libraries were built for the robot's glibc.
  ::unsetenv("LD_PRELOAD");
  ::execv(loader.c_str(), arguments.data());
  return fail(loader, "unpack the whole tarball, and link to its bin/reel instead of copying that");
}
