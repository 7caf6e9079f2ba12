#include <algorithm>
#include <memory>

#include <rondo/request.hpp>

#include "comm/engine/engine.hpp"

namespace rondo {

Status Request::wait(Caller caller) {
  if (!pending()) return {};
  const std::unique_ptr<comm::Operation> operation(std::exchange(operation_, nullptr));
  return engine_->wait_for(*operation, caller);
}

bool Request::test() {
  if (pending() && !operation_->done()) engine_->poll();
  return !pending() || operation_->done();
}

bool Request::cancel() {
  if (!pending() || !operation_->cancel()) return false;
  delete std::exchange(operation_, nullptr);
  return true;
}

void Request::discard() noexcept {
  if (cancel()) return;
  // While an exception unwinds, the other rank may never do its part, and waiting would hide the exception for good.
  if (std::uncaught_exceptions() > 0) return delete operation_;
  try {
    wait();
  } catch (...) {
    engine_->fail(std::current_exception());
  }
}

void wait_all(std::span<Request> requests, Caller caller) {
  for (Request& request : requests) request.wait(caller);
}

std::size_t wait_any(std::span<Request> requests, Caller caller) {
  auto found = std::ranges::find_if(requests, &Request::pending);
  if (found != requests.end()) {
    const auto complete = [](const Request& request) { return request.pending() && request.operation_->done(); };
    const auto describe = [&] {
      comm::WaitState all{"wait for any of"};
      for (const Request& request : requests) {
        if (request.pending()) all.add_alternative(request.operation_->wait_state());
      }
      return all;
    };
    found->engine_->wait_until([&] { return (found = std::ranges::find_if(requests, complete)) != requests.end(); },
                               describe, caller);
  }
  return found - requests.begin();
}

}  // namespace rondo
