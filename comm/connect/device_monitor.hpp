#pragma once

#include <fcntl.h>
#include <fmt/format.h>

#include <functional>

#include "comm/connect/event_loop.hpp"
#include "comm/verbs/completions.hpp"

namespace rondo::comm {

/// Reads a device's asynchronous events on the service thread, and reports those after which it cannot be relied on.
class DeviceMonitor {
 public:
  DeviceMonitor(asio::io_context& loop, Completions& completions, std::function<void(std::string)> report)
      : completions_(completions),
        device_(completions.device()),
        report_(std::move(report)),
        events_(loop, checked(fcntl(device_.port().context->async_fd, F_DUPFD_CLOEXEC, 0), "watch an RDMA device")) {
    events_.non_blocking(true);
    read_events();
  }

 private:
  /// A port that goes down may come back, and if it does not, the connections' own retries say so.
  static bool is_fatal(ibv_event_type type) {
    return type == IBV_EVENT_DEVICE_FATAL || type == IBV_EVENT_CQ_ERR || type == IBV_EVENT_SRQ_ERR ||
           type == IBV_EVENT_QP_FATAL || type == IBV_EVENT_QP_REQ_ERR || type == IBV_EVENT_QP_ACCESS_ERR;
  }

  void read_events() {
    events_.async_wait(asio::posix::descriptor_base::wait_read, [this](boost::system::error_code error) {
      if (!error) read_events();
    });
    const VerbsLibrary& verbs = device_.verbs();
    for (ibv_async_event event{}; verbs.get_async_event(device_.port().context.get(), &event) == 0;) {
      verbs.ack_async_event(&event);
      if (event.event_type == IBV_EVENT_SRQ_LIMIT_REACHED) completions_.free_buffers();
      if (!is_fatal(event.event_type)) continue;
      report_(fmt::format("{} reports: {}", device_.port().name(), verbs.event_type_str(event.event_type)));
      // A device that is gone stays readable for ever.
      if (event.event_type == IBV_EVENT_DEVICE_FATAL) std::ignore = Descriptor(events_.release());
    }
  }

  Completions& completions_;
  const Device& device_;
  std::function<void(std::string)> report_;
  asio::posix::stream_descriptor events_;
};

}  // namespace rondo::comm
