#include "app_api/mpi/transfers/intercomm_reduction.hpp"

#include "comm/api/internals.hpp"

namespace rondo::mpi {

IntercommReduction::IntercommReduction(const Comm& comm, const void* items, MPI_Count count, MPI_Datatype type,
                                       MPI_Op op)
    : both_(comm.all), own_group_(comm.first_peer == 0 ? 1 : 0), operation_(op, type) {
  const MessageBuffer mine(items, count, type);
  bytes_ = mine.size();
  element_.resize(slot_at(2));
  element_[own_group_] = std::byte{1};
  comm::move_bytes(mine.pack().bytes, element_.data() + slot_at(own_group_));
}

Request IntercommReduction::start(Caller caller) {
  SendView whole(element_);
  whole.element_size = element_.size();
  return (both_.*comm::Internals::start_allreduce)(
      whole, element_, detail::Reduction(this, combine_slots, operation_.reduction().id()), caller);
}

std::size_t IntercommReduction::slot_at(int group) const {
  constexpr std::size_t alignment = alignof(std::max_align_t);
  return alignment + group * ((bytes_ + alignment - 1) / alignment * alignment);
}

void IntercommReduction::combine_slots(const void* op, const std::byte* left, const std::byte* right, std::byte* out,
                                       std::size_t bytes) {
  // Of the ranks that share out a reduction, only one gets the element.
  if (bytes == 0) return;
  const IntercommReduction& self = *static_cast<const IntercommReduction*>(op);
  for (const int group : {0, 1}) {
    const std::size_t slot = self.slot_at(group);
    const bool in_left = left[group] != std::byte{0};
    const bool in_right = right[group] != std::byte{0};
    if (in_left && in_right) {
      self.operation_.reduction()(left + slot, right + slot, out + slot, self.bytes_);
    } else {
      comm::move_bytes({(in_left ? left : right) + slot, self.bytes_}, out + slot);
    }
    out[group] = left[group] | right[group];
  }
}

}  // namespace rondo::mpi
