#include "comm/collectives/sparse_exchange.hpp"

#include <vector>

#include "comm/collectives/movement.hpp"

namespace rondo::comm {

Task sparse_exchange(Collective& c, std::span<const detail::ParcelView> outgoing, const MakeRoom& make_room) {
  if (c.shared_buffer() != nullptr) co_await c.round();

  std::vector<Transfer> sends;
  sends.reserve(outgoing.size());
  for (const detail::ParcelView& parcel : outgoing) {
    sends.push_back(c.send(parcel.data.bytes, parcel.rank, Subtag::auxiliary, SendMode::synchronous));
  }

  std::vector<Transfer> receives;
  c.while_suspended([&] {
    const std::optional<Status> parcel = c.probe(Subtag::auxiliary);
    if (parcel)
      receives.push_back(c.receive(make_room(parcel->source, parcel->bytes).bytes, parcel->source, Subtag::auxiliary));
    return parcel.has_value();
  });
  for (const Transfer& send : sends) co_await c.finish(send);
  co_await barrier(c);
  c.while_suspended(nullptr);
  for (const Transfer& receive : receives) co_await c.finish(receive);
}

}  // namespace rondo::comm
