#include "comm/shm/collective_buffer.hpp"

#include "comm/shm/shm_transport.hpp"

namespace rondo::comm {

std::size_t CollectiveBuffer::bytes_for(std::size_t ranks) {
  return sizeof(Head) + 2 * ranks * (sizeof(Slot) + capacity);
}

CollectiveBuffer::CollectiveBuffer(ShmTransport& transport, Segment segment, std::vector<ProcessId> members, int rank)
    : transport_(transport),
      segment_(segment),
      head_(transport.node().map<Head>(segment)),
      members_(std::move(members)),
      rank_(rank) {}

CollectiveBuffer::~CollectiveBuffer() {
  // The count also orders every member's last read before the release.
  if (!transport_.is_in_forked_child() && ++head_->detached == members_.size()) transport_.node().release(segment_);
}

std::vector<ProcessId> CollectiveBuffer::missing_members() const {
  std::vector<ProcessId> absent;
  for (std::size_t rank = seen_; rank < members_.size(); ++rank) {
    if (slot(round_, rank).round.load() != round_) absent.push_back(members_[rank]);
  }
  return absent;
}

void CollectiveBuffer::publish(Signature signature) {
  Slot& mine = slot(++round_, rank_);
  mine.signature = signature;
  mine.round = round_;
  seen_ = 0;
  // Each side stores and then loads what the other stores, so these accesses must be sequentially consistent. Then the
  // last rank to publish finds the round complete, and a sleeper either finds it so too or has raised its flags by
  // then.
  if (complete() && head_->has_sleepers && head_->has_sleepers.exchange(false)) {
    for (const ProcessId member : members_) transport_.wake_if_asleep(member);
  }
}

}  // namespace rondo::comm
