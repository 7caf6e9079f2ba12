#pragma once

#include <exception>
#include <functional>
#include <thread>

#include "comm/connect/event_loop.hpp"

namespace rondo::comm {

/// Runs an event loop beside the program, which it never disturbs: it sleeps until there is work, and takes none of the
/// program's signals. Make it after whatever the loop's handlers use, so that it stops first.
class ServiceThread {
 public:
  /// `on_error` gets what a handler throws, on the thread. The loop then goes on.
  ServiceThread(asio::io_context& loop, const std::function<void(const std::exception&)>& on_error);
  ~ServiceThread() { loop_.stop(); }

 private:
  asio::io_context& loop_;
  std::jthread thread_;
};

}  // namespace rondo::comm
