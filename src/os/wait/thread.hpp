#pragma once

#include <csignal>
#include <thread>
#include <utility>

#include <pthread.h>

namespace reel::os {

/// A thread that is joined on destruction. It leaves the signals that stop a program to the program's own threads.
/// `name` is for `top -H`, debuggers and profilers, and has at most 15 characters.
template <class Body>
std::jthread start_thread(const char* name, Body body) {
  return std::jthread([name, body = std::move(body)]() mutable {
    sigset_t stops{};
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) ::sigaddset(&stops, number);
    ::pthread_sigmask(SIG_BLOCK, &stops, nullptr);
    ::pthread_setname_np(::pthread_self(), name);
    body();
  });
}

}  // namespace reel::os
