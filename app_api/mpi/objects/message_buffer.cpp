#include "app_api/mpi/objects/message_buffer.hpp"

#include "app_api/mpi/objects/session.hpp"

namespace rondo::mpi {

void require_buffer(const void* buffer, MPI_Count count, const Layout& layout) {
  // MPI_BOTTOM is null too, but its datatype holds real addresses, and none of those is so low.
  constexpr MPI_Aint lowest_address = 4096;
  if (buffer == nullptr && count > 0 && layout.size() > 0 && layout.true_bounds().lower < lowest_address) {
    refuse(MPI_ERR_BUFFER, "the buffer is null, with a count of {}", count);
  }
}

void MessageBuffer::lay_out(const void* buffer, MPI_Count count, MPI_Datatype type) {
  if (buffer == MPI_IN_PLACE) refuse(MPI_ERR_BUFFER, "MPI_IN_PLACE cannot stand for this buffer");
  // Programs leave the type of an empty buffer null.
  if (checked_count(count) == 0) return;
  const Datatype& datatype = get(type);
  if (!datatype.committed) refuse(MPI_ERR_TYPE, "the datatype has not been committed");
  const Layout& layout = *datatype.layout;
  const std::size_t bytes = count * layout.size();
  if (bytes == 0) return;

  require_buffer(buffer, count, layout);
  const MPI_Aint first = address_of(buffer) + layout.true_bounds().lower;
  if (!layout.is_dense(count)) {
    copy_ = std::make_unique<Copy>(Copy{std::make_unique_for_overwrite<std::byte[]>(bytes), datatype.layout,
                                        address_of(buffer), checked_count(count)});
  }
  view_.bytes = {copy_ ? copy_->bytes.get() : pointer_to(first), bytes};
  view_.element_size = layout.size();
  if (layout.scalar() != nullptr) view_.type = layout.scalar()->type;
}

MessageBuffer MessageBuffer::snapshot() const {
  MessageBuffer snapshot;
  snapshot.copy_ = std::make_unique<Copy>(Copy{std::make_unique_for_overwrite<std::byte[]>(size())});
  snapshot.view_ = view_;
  snapshot.view_.bytes = {snapshot.copy_->bytes.get(), size()};
  comm::move_bytes(pack().bytes, snapshot.view_.bytes.data());
  return snapshot;
}

}  // namespace rondo::mpi
