#pragma once

#include <functional>
#include <span>

#include "launch/event_loop.hpp"
#include "launch/options.hpp"
#include "launch/protocol.hpp"
#include "topology/descriptor.hpp"

namespace rondo::launch {

/// The launcher's means to start agents on other hosts. This version has none, and says so.
class RemoteAgents {
 public:
  struct Events {
    std::function<void(int node, Descriptor link)> linked;
    std::function<void(const Failure&)> failed;
  };
  struct Target {
    int node;
    Host host;
  };

  RemoteAgents(asio::io_context& /*loop*/, const Options& /*options*/, Scheduler /*scheduler*/,
               const comm::Secret& /*secret*/, const Events& /*events*/) {
    throw InputError("this version runs jobs on one host only");
  }
  void start(std::span<const Target> /*targets*/, std::span<const std::string> /*command*/) {}
  std::string ticket() const { return {}; }
  std::string last_words(int /*node*/) const { return {}; }
};

}  // namespace rondo::launch
