// How credit reaches the peers that talk, however large the job.
//
// Half of the limit on unmatched payload is shared out equally, which takes no message, but comes to little in a large
// job. The other half is the receiver's `CreditPool`. A peer that runs short gets a grant from it, which travels as
// returned credit does. Once the pool runs short in turn, the receiver recalls old grants, and their holders release
// those that they are not using.
//
// A short message that finds no credit is announced like a long one. If no receive awaits it and the pool has room, the
// receiver fetches it at once, so that its send does not wait for the receive. None of these frames needs credit.

#include "comm/messages/messenger.hpp"

namespace rondo::comm {

[[gnu::noinline]] void Messenger::send_credits(const Header& message) {
  // A peer with a small share would get a frame back for nearly every message.
  const bool has_small_share = std::int64_t{4} << message.return_exponent < credit_pool_.grant();
  if (has_small_share && peers_[message.sender].granted == 0) grant_credit(message.sender);
  send_control(message.sender, FrameKind::credit, {}, {});
}

void Messenger::grant_credit(ProcessId peer) {
  PeerCounts& counts = peers_[peer];
  if (counts.granted >= CreditPool::most_grants_to_one_peer * credit_pool_.grant()) return;
  if (credit_pool_.try_grant(peer)) {
    counts.granted += credit_pool_.grant();
    counts.owed += credit_pool_.grant();
  } else if (const auto oldest = counts.granted == 0 ? credit_pool_.note_refusal() : std::nullopt) {
    recall(*oldest);
  }
}

void Messenger::recall(CreditPool::Grant grant) {
  const auto has_holder = [&](const auto& group) { return group.second->contains(grant.holder); };
  if (std::ranges::any_of(groups_, has_holder)) {
    if (!grant.is_recalled) send_control(grant.holder, FrameKind::recall_grant, {}, {});
    return;
  }
  // A holder that shares no communicator with this process has probably ended, and would never answer. If it does talk
  // again, it pays the grant off from the credits that it is owed.
  credit_pool_.try_take_back(grant.holder);
  peers_[grant.holder].granted -= credit_pool_.grant();
  peers_[grant.holder].owed -= credit_pool_.grant();
}

void Messenger::continue_recall(const Header& header) {
  PeerCounts& counts = peers_[header.sender];
  const std::int32_t grant = credit_pool_.grant();
  if (header.kind == FrameKind::grant_kept) return credit_pool_.note_kept(header.sender);
  if (header.kind == FrameKind::grant_released) {
    // If the grant was taken back without this answer, the holder has nothing left to pay off.
    credit_pool_.try_take_back(header.sender) ? counts.granted -= grant : counts.owed += grant;
    return;
  }
  const bool is_unused = counts.spent + grant <= 0;
  if (is_unused) counts.spent += grant;
  send_control(header.sender, is_unused ? FrameKind::grant_released : FrameKind::grant_kept, {}, {});
}

std::int32_t Messenger::credits_to_prefetch(std::size_t bytes) {
  return credits_for(bytes + sizeof(RequestToSend) + sizeof(Prefetch) + bytes_per_credit);
}

[[gnu::noinline]] void Messenger::prefetch_if_short(ProcessId sender, ConstBytes payload) {
  const auto request = value_in<RequestToSend>(payload);
  const std::size_t bytes = request.bytes;
  if (request.lacks_credit == 0 || !credit_pool_.try_take(credits_to_prefetch(bytes))) return;
  Prefetch& prefetch = prefetches_[{sender, request.send}];
  prefetch.part = {.bytes = bytes, .can_get = 0};
  prefetch.storage = pool_.bytes(bytes);
  prefetch.missing = {prefetch.storage.get(), bytes};

  // Within a host the receiver reads the message, so that its receive does not wait for a sender that computes.
  if (router_.is_local(sender)) {
    ShmTransport& shm = router_.shm();
    RemoteMemory source = request.exposed;
    source.bytes = source.address != 0 ? bytes : 0;
    const Header finished{{.handles = {request.send, no_receive}}, self_, FrameKind::finished, 0, return_exponent_};
    // An answer that waited for room might never leave, since no operation would wait for it.
    if (shm.get(sender, {prefetch.missing, nullptr}, source, {}) == bytes && shm.try_send(sender, finished, {})) {
      ++peers_[sender].frame_balance;
      prefetch.has_arrived = true;
      return;
    }
  }
  send_control(sender, FrameKind::clear_to_send, {request.send, no_receive}, payload_of(prefetch.part));
}

void Messenger::receive_prefetched_piece(const Header& header, ConstBytes piece) {
  const PrefetchId id{header.sender, header.handles.send};
  Prefetch& prefetch = prefetches_.at(id);
  move_bytes(piece, prefetch.missing.data());
  prefetch.missing = prefetch.missing.subspan(piece.size());
  prefetch.has_arrived = prefetch.missing.empty();
  finish_prefetch_if_ready(id);
}

bool Messenger::match_prefetch(const PrefetchId& id, Receive& receive, Bytes buffer) {
  const auto found = prefetches_.find(id);
  if (found == prefetches_.end()) return false;
  found->second.receive = &receive;
  found->second.buffer = buffer;
  finish_prefetch_if_ready(id);
  // No frame of the rendezvous is left to take the grant along.
  if (peers_[id.first].owed > 0) send_control(id.first, FrameKind::credit, {}, {});
  return true;
}

void Messenger::finish_prefetch_if_ready(const PrefetchId& id) {
  const Prefetch& prefetch = prefetches_.at(id);
  if (prefetch.receive == nullptr || !prefetch.has_arrived) return;
  move_bytes({prefetch.storage.get(), prefetch.buffer.size()}, prefetch.buffer.data());
  prefetch.receive->mark_done();
  credit_pool_.put_back(credits_to_prefetch(prefetch.part.bytes));
  prefetches_.erase(id);
}

}  // namespace rondo::comm
