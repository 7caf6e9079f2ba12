#include "comm/connect/service_thread.hpp"

#include <boost/asio/detail/signal_blocker.hpp>
#include <pthread.h>

namespace rondo::comm {

ServiceThread::ServiceThread(asio::io_context& loop, const std::function<void(const std::exception&)>& on_error)
    : loop_(loop) {
  // A new thread inherits its parent's signal mask.
  const asio::detail::signal_blocker all_blocked;
  thread_ = std::jthread([&loop, on_error] {
    pthread_setname_np(pthread_self(), "rondo-service");
    const auto until_stopped = asio::make_work_guard(loop);
    run_until_stopped(loop, on_error);
  });
}

}  // namespace rondo::comm
