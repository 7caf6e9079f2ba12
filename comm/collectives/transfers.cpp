#include "comm/collectives/transfers.hpp"

#include <fmt/format.h>

namespace rondo::comm {

Task finish_all(Collective& c, const Transfers& transfers) {
  for (const Transfer& transfer : transfers) co_await c.finish(transfer);
}

Task send_to(Collective& c, ConstBytes data, int to) {
  const Transfer send = c.send(data, to);
  co_await c.finish(send);
}

Task receive_from(Collective& c, Bytes data, int from) {
  const Transfer receive = c.receive(data, from);
  co_await c.finish(receive);
}

Task receive_new(Collective& c, Scratch& message, int from) {
  co_await c.message_from(from);
  message = Scratch::for_list(c, c.probe(Subtag::main, from)->bytes);
  co_await receive_from(c, message.bytes(), from);
}

Task send_and_receive(Collective& c, ConstBytes outgoing, Bytes incoming, int distance, Subtag subtag) {
  const Transfer receive = c.receive(incoming, c.neighbour(-distance), subtag);
  const Transfer send = c.send(outgoing, c.neighbour(distance), subtag);
  co_await c.finish(receive);
  co_await c.finish(send);
}

void throw_size_mismatch(const Collective& c, std::size_t expected, int from, std::size_t sent) {
  const std::string other = from == c.rank() ? "itself, but sends" : fmt::format("rank {}, which sent", from);
  throw Error(fmt::format("size mismatch in {} at {}: rank {} expects {} bytes from {} {}", c.signature().describe(),
                          describe_call_site(c.caller()), c.rank(), expected, other, sent));
}

void keep_own_part(const Collective& c, std::optional<ConstBytes> outgoing, std::optional<Bytes> incoming) {
  if (!outgoing || !incoming) return;
  if (outgoing->size() != incoming->size()) throw_size_mismatch(c, incoming->size(), c.rank(), outgoing->size());
  move_bytes(*outgoing, incoming->data());
}

}  // namespace rondo::comm
