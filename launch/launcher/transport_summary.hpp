#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>
#include <string>

#include "launch/protocol/messages.hpp"

namespace rondo::launch {

/// Says which transport a job's ranks have found between their hosts, and why.
class TransportSummary {
 public:
  void add(const std::string& host, const Listening& message) {
    ++ranks_;
    hosts_.insert(host);
    if (!message.device.name.empty()) {
      transports_.insert(message.device.transport);
      ports_.insert(message.device.name);
    } else if (ranks_without_++ == 0) {
      reason_ = message.why_no_rdma.empty() ? "as --transport asks"
                                            : fmt::format("since on {} {}", host, message.why_no_rdma);
    }
  }

  int ranks() const { return ranks_; }

  /// The text is empty for a job on one host.
  std::string text() const {
    if (hosts_.size() == 1) return "";
    const std::string start = fmt::format("{} ranks on {} nodes, with", ranks_, hosts_.size());
    if (ports_.empty()) return fmt::format("{} TCP between them, {}", start, reason_);
    const std::string rdma =
        fmt::format("{} {} between them, through {}", start, fmt::join(transports_, " and "), fmt::join(ports_, ", "));
    return ranks_without_ == 0 ? rdma : fmt::format("{}; {} of the ranks use TCP, {}", rdma, ranks_without_, reason_);
  }

 private:
  int ranks_ = 0;
  int ranks_without_ = 0;
  std::set<std::string> hosts_;
  std::set<std::string> transports_;
  std::set<std::string> ports_;
  std::string reason_;
};

}  // namespace rondo::launch
