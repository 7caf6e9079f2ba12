#include "app_api/mpi/transfers/point_to_point_call.hpp"

namespace rondo::mpi {

static_assert(MPI_ANY_SOURCE == any_source && MPI_ANY_TAG == any_tag);

void PointToPointCall::send(const MessageBuffer& data, Caller caller) const {
  if (is_proc_null()) return;
  if (mode_ == Mode::standard) return comm_.all.send(data.pack(), peer_, tag_, caller);
  if (mode_ == Mode::synchronous) return comm_.all.send_synchronous(data.pack(), peer_, tag_, caller);
  RequestState copy{.data = data.snapshot()};
  copy.request = comm_.all.start_send(copy.data.pack(), peer_, tag_, caller);
  detach_request(std::move(copy));
}

void PointToPointCall::start(RequestState& pending, Caller caller) const {
  pending.active = true;
  pending.outcome = is_proc_null() ? proc_null_status : empty_status;
  if (is_proc_null()) return;
  switch (mode_) {
    case Mode::standard: pending.request = comm_.all.start_send(pending.data.pack(), peer_, tag_, caller); break;
    case Mode::synchronous:
      pending.request = comm_.all.start_send_synchronous(pending.data.pack(), peer_, tag_, caller);
      break;
    case Mode::buffered: send(pending.data, caller); break;
    case Mode::receive:
      pending.first_peer = comm_.first_peer;
      pending.request = comm_.all.start_receive(pending.data.view(), peer_, tag_, caller);
  }
}

std::optional<MPI_Status> PointToPointCall::probe(bool blocks, Caller caller) const {
  if (is_proc_null()) return proc_null_status;
  const auto message = blocks ? comm_.all.probe(peer_, tag_, caller) : comm_.all.try_probe(peer_, tag_, caller);
  return message ? std::optional(status_of(*message, comm_.first_peer)) : std::nullopt;
}

}  // namespace rondo::mpi
