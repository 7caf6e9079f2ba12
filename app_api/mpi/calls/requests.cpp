// Starting, waiting for, testing and cancelling requests.

#include <algorithm>

#include "app_api/mpi/objects/call.hpp"
#include "comm/api/internals.hpp"

namespace rondo::mpi {
namespace {

using Requests = std::span<MPI_Request>;

bool is_active(MPI_Request handle) { return handle != MPI_REQUEST_NULL && get(handle).active; }
bool is_under_way(MPI_Request handle) { return is_active(handle) && !comm::Internals::is_done(get(handle).request); }
bool is_complete(MPI_Request handle) { return is_active(handle) && !is_under_way(handle); }

/// Advances everything once, if any of the requests needs it.
void poll(Requests requests) {
  const auto first = std::ranges::find_if(requests, is_under_way);
  if (first != requests.end()) get(*first).request.test();
}

void wait_for_one(Requests requests, Caller caller) {
  if (std::ranges::any_of(requests, is_complete)) return;
  std::vector<Request> moved_out(requests.size());
  const auto swap_all = [&] {
    for (std::size_t i = 0; i < requests.size(); ++i) {
      if (is_active(requests[i])) std::swap(moved_out[i], get(requests[i]).request);
    }
  };
  swap_all();
  try {
    wait_any(moved_out, caller);
  } catch (...) {
    swap_all();
    throw;
  }
  swap_all();
}

/// Waits for a request, and then frees it or, if it is persistent, leaves it to be started again.
void retire(MPI_Request& handle, MPI_Status* status, Caller caller) {
  if (!is_active(handle)) return report_empty(status);
  RequestState& pending = get(handle);
  const auto close = [&] {
    pending.active = false;
    if (!pending.restart) session().requests.remove(handle);
  };
  try {
    pending.complete(status, caller);
  } catch (...) {
    close();
    throw;
  }
  close();
}

/// Retires several requests, each with a status. A failure sets MPI_ERROR in all of them.
class StatusCollector {
 public:
  explicit StatusCollector(MPI_Status* statuses) : statuses_(statuses) {}

  int count() const { return count_; }

  void take(MPI_Request& handle, Caller caller) {
    MPI_Status* status = statuses_ == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : statuses_ + count_;
    try {
      retire(handle, status, caller);
    } catch (const MpiError& failure) {
      if (failures_.empty()) first_ = failure;
      failures_.emplace_back(count_, failure.code);
    }
    ++count_;
  }

  /// Passes over a request that stays under way.
  void skip() { failures_.emplace_back(count_++, MPI_ERR_PENDING); }

  bool has_failed() const { return !failures_.empty(); }

  void finish() const {
    if (!has_failed()) return;
    if (statuses_ != MPI_STATUSES_IGNORE) {
      for (int i = 0; i < count_; ++i) statuses_[i].MPI_ERROR = MPI_SUCCESS;
      for (const auto& [place, code] : failures_) statuses_[place].MPI_ERROR = code;
    }
    throw MpiError(MPI_ERR_IN_STATUS, first_->what(), first_->comm);
  }

 private:
  MPI_Status* statuses_;
  int count_ = 0;
  std::vector<std::pair<int, int>> failures_;
  std::optional<MpiError> first_;
};

void retire_all(Requests requests, MPI_Status* statuses, Caller caller) {
  StatusCollector collector(statuses);
  for (MPI_Request& request : requests) {
    // After a failure the others may never complete.
    collector.has_failed() && is_under_way(request) ? collector.skip() : collector.take(request, caller);
  }
  collector.finish();
}

void retire_complete(Requests requests, int& count, int* indices, MPI_Status* statuses, Caller caller) {
  const bool any_active = std::ranges::any_of(requests, is_active);
  StatusCollector collector(statuses);
  for (std::size_t i = 0; i < requests.size(); ++i) {
    if (!is_complete(requests[i])) continue;
    indices[collector.count()] = i;
    collector.take(requests[i], caller);
  }
  count = any_active ? collector.count() : MPI_UNDEFINED;
  collector.finish();
}

/// Sets `flag` unless some requests are active and none is complete. Taking the oldest starves none, and keeps the
/// order of messages for a program that reposts each of several receives, such as HPC Challenge's RandomAccess.
void retire_oldest(Requests requests, int& index, int& flag, MPI_Status* status, Caller caller) {
  index = MPI_UNDEFINED;
  for (int i = 0; i < std::ssize(requests); ++i) {
    if (!is_complete(requests[i])) continue;
    if (index == MPI_UNDEFINED || get(requests[i]).starting_order < get(requests[index]).starting_order) index = i;
  }
  flag = index != MPI_UNDEFINED || std::ranges::none_of(requests, is_active);
  if (index != MPI_UNDEFINED) return retire(requests[index], status, caller);
  if (flag != 0) report_empty(status);
}

void restart(MPI_Request handle, Caller caller) {
  RequestState& pending = get(handle);
  if (pending.active)
    refuse(MPI_ERR_REQUEST, "the request is {}", pending.restart ? "active already" : "not persistent");
  pending.starting_order = requests_started++;
  pending.restart(pending, caller);
}

}  // namespace

extern "C" {

int MPI_Start(MPI_Request* request) {
  return call([&](Caller caller) {
    require_pointer(request, "request");
    restart(*request, caller);
  });
}

int MPI_Startall(int count, MPI_Request* requests) {
  return call([&](Caller caller) {
    require_array(requests, count, "array_of_requests");
    for (MPI_Request request : Requests(requests, checked_count(count))) restart(request, caller);
  });
}

int MPI_Wait(MPI_Request* request, MPI_Status* status) {
  return call([&](Caller caller) {
    require_pointer(request, "request");
    retire(*request, status, caller);
  });
}

int MPI_Waitall(int count, MPI_Request* requests, MPI_Status* statuses) {
  return call([&](Caller caller) {
    require_array(requests, count, "array_of_requests");
    retire_all({requests, checked_count(count)}, statuses, caller);
  });
}

int MPI_Waitany(int count, MPI_Request* requests, int* index, MPI_Status* status) {
  return call([&](Caller caller) {
    require_array(requests, count, "array_of_requests");
    require_pointer(index, "index");
    const Requests all(requests, checked_count(count));
    wait_for_one(all, caller);
    int flag = 0;
    retire_oldest(all, *index, flag, status, caller);
  });
}

int MPI_Waitsome(int count, MPI_Request* requests, int* completed, int* indices, MPI_Status* statuses) {
  return call([&](Caller caller) {
    require_array(requests, count, "array_of_requests");
    require_pointer(completed, "outcount");
    require_array(indices, count, "array_of_indices");
    const Requests all(requests, checked_count(count));
    wait_for_one(all, caller);
    retire_complete(all, *completed, indices, statuses, caller);
  });
}

int MPI_Test(MPI_Request* request, int* flag, MPI_Status* status) {
  return call([&](Caller caller) {
    require_pointer(request, "request");
    require_pointer(flag, "flag");
    poll({request, 1});
    *flag = !is_under_way(*request);
    if (*flag) retire(*request, status, caller);
  });
}

int MPI_Testall(int count, MPI_Request* requests, int* flag, MPI_Status* statuses) {
  return call([&](Caller caller) {
    require_array(requests, count, "array_of_requests");
    require_pointer(flag, "flag");
    const Requests all(requests, checked_count(count));
    poll(all);
    *flag = std::ranges::none_of(all, is_under_way);
    if (*flag) retire_all(all, statuses, caller);
  });
}

int MPI_Testany(int count, MPI_Request* requests, int* index, int* flag, MPI_Status* status) {
  return call([&](Caller caller) {
    require_array(requests, count, "array_of_requests");
    require_pointer(index, "index");
    require_pointer(flag, "flag");
    const Requests all(requests, checked_count(count));
    if (std::ranges::none_of(all, is_complete)) poll(all);
    retire_oldest(all, *index, *flag, status, caller);
  });
}

int MPI_Testsome(int count, MPI_Request* requests, int* completed, int* indices, MPI_Status* statuses) {
  return call([&](Caller caller) {
    require_array(requests, count, "array_of_requests");
    require_pointer(completed, "outcount");
    require_array(indices, count, "array_of_indices");
    const Requests all(requests, checked_count(count));
    poll(all);
    retire_complete(all, *completed, indices, statuses, caller);
  });
}

int MPI_Request_get_status(MPI_Request request, int* flag, MPI_Status* status) {
  return call([&](Caller caller) {
    require_pointer(flag, "flag");
    poll({&request, 1});
    *flag = !is_under_way(request);
    if (!is_active(request)) return report_empty(status);
    if (*flag) get(request).complete(status, caller);
  });
}

int MPI_Request_free(MPI_Request* request) {
  return call([&](Caller caller) {
    require_pointer(request, "request");
    RequestState& pending = get(*request);
    if (is_under_way(*request)) {
      detach_request(std::move(pending));
    } else {
      pending.complete(caller);
    }
    session().requests.remove(*request);
  });
}

int MPI_Cancel(MPI_Request* request) {
  return call([&] {
    require_pointer(request, "request");
    RequestState& pending = get(*request);
    if (pending.request.cancel()) pending.outcome.rondo_cancelled = 1;
  });
}

int MPI_Test_cancelled(const MPI_Status* status, int* flag) {
  return call([&] {
    require_pointer(status, "status");
    require_pointer(flag, "flag");
    *flag = status->rondo_cancelled;
  });
}

int MPI_Status_set_cancelled(MPI_Status* status, int flag) {
  return call([&] {
    require_pointer(status, "status");
    status->rondo_cancelled = flag != 0;
  });
}

}  // extern "C"
}  // namespace rondo::mpi
