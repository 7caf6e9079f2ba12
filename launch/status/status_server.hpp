#pragma once

#include <functional>

#include "launch/os/event_loop.hpp"
#include "launch/status/status_client.hpp"

namespace rondo::launch {

/// The launcher's end of `rondo status`. It serves only the job's owner, and nothing that a visitor does can block it.
class StatusServer {
 public:
  using Reply = std::function<void(const JobStatus&)>;
  using Look = std::function<void(double seconds_for_stacks, Reply)>;

  StatusServer(asio::io_context& loop, Look look);

 private:
  void await_visitor();
  void serve(Descriptor visitor);

  asio::io_context& loop_;
  Look look_;
  asio::posix::stream_descriptor listener_;
  Timer retry_{loop_};
};

}  // namespace rondo::launch
