// How the static program finds the DDS peers that a configuration gives by name. glibc's getaddrinfo() would load the
// robot's name-service libraries, which belong to another glibc, so the linker sends Cyclone's calls here instead.

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>

#include <arpa/inet.h>
#include <dds/ddsrt/log.h>
#include <netdb.h>
#include <strings.h>

namespace {

/// Freed through its first member.
struct Answer {
  addrinfo info;
  sockaddr_in v4;
  sockaddr_in6 v6;
};

bool parse_address(const std::string& text, int family, Answer& answer) {
  if (family != AF_INET6 && ::inet_pton(AF_INET, text.c_str(), &answer.v4.sin_addr) == 1) {
    answer.info.ai_family = answer.v4.sin_family = AF_INET;
    answer.info.ai_addr = reinterpret_cast<sockaddr*>(&answer.v4);
    answer.info.ai_addrlen = sizeof answer.v4;
  } else if (family != AF_INET && ::inet_pton(AF_INET6, text.c_str(), &answer.v6.sin6_addr) == 1) {
    answer.info.ai_family = answer.v6.sin6_family = AF_INET6;
    answer.info.ai_addr = reinterpret_cast<sockaddr*>(&answer.v6);
    answer.info.ai_addrlen = sizeof answer.v6;
  }
  return answer.info.ai_addr != nullptr;
}

bool look_up(std::istream&& hosts, const char* name, int family, Answer& answer) {
  for (std::string line; std::getline(hosts, line);) {
    std::istringstream words(line.substr(0, line.find('#')));
    std::string address;
    words >> address;
    for (std::string word; words >> word;) {
      if (::strcasecmp(word.c_str(), name) == 0 && parse_address(address, family, answer)) return true;
    }
  }
  return false;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names.

extern "C" void __wrap_freeaddrinfo(addrinfo* info) noexcept { std::free(info); }

extern "C" int __wrap_getaddrinfo(const char* name, const char* /*service*/, const addrinfo* hints,
                                  addrinfo** result) noexcept {
  auto* answer = static_cast<Answer*>(std::calloc(1, sizeof(Answer)));
  if (answer == nullptr) return EAI_MEMORY;
  if (look_up(std::ifstream("/etc/hosts"), name, hints->ai_family, *answer) ||
      look_up(std::istringstream("127.0.0.1 localhost\n::1 localhost"), name, hints->ai_family, *answer)) {
    *result = &answer->info;
    return 0;
  }
  std::free(answer);
  dds_log(DDS_LC_ERROR, __FILE__, __LINE__, "getaddrinfo",
          "%s is not in /etc/hosts, and the static program asks no name server; give its address, or use the full "
          "tarball\n",
          name);
  return EAI_NONAME;
}

// NOLINTEND(bugprone-reserved-identifier)
