#pragma once

#include <array>
#include <limits>
#include <memory>

#include "app_api/mpi/objects/handle_table.hpp"
#include "app_api/mpi/objects/layout.hpp"

namespace rondo::mpi {

/// A predefined datatype that has no gaps. Most messages are of one, and their latency would show any other look-up.
struct PlainType {
  std::uint8_t size = 0;
  detail::ElementType element = detail::ElementType::packed;
};
/// The index is the number of the handle. Other datatypes have a size of 0.
inline std::array<PlainType, 64> plain_types;

/// Makes `view` show the items if they are some of a plain type, and tells whether they are.
template <class Byte>
[[gnu::always_inline]] inline bool view_if_plain(const void* buffer, MPI_Count count, MPI_Datatype type,
                                                 BufferView<Byte>& view) {
  if (number_of(type) >= plain_types.size() || count <= 0 || buffer == nullptr || buffer == MPI_IN_PLACE) return false;
  const PlainType plain = plain_types[number_of(type)];
  if (plain.size == 0) return false;
  view.bytes = {pointer_to(address_of(buffer)), static_cast<std::size_t>(count) * plain.size};
  view.element_size = plain.size;
  view.type = plain.element;
  return true;
}

/// Refuses a null buffer that should hold data.
void require_buffer(const void* buffer, MPI_Count count, const Layout& layout);

/// A program's items as the packed bytes that travel. Dense items are used where they lie, and others through a copy.
/// The bytes stay in place when this object moves, and it outlives the datatype's handle.
class MessageBuffer {
 public:
  /// Makes a buffer with no data.
  MessageBuffer() = default;
  [[gnu::always_inline]] MessageBuffer(const void* buffer, MPI_Count count, MPI_Datatype type) {
    if (!view_if_plain(buffer, count, type, view_)) [[unlikely]] {
      lay_out(buffer, count, type);
    }
  }

  const ReceiveView& view() const { return view_; }
  std::size_t size() const { return view_.bytes.size(); }
  bool is_copy() const { return copy_ != nullptr; }

  /// Brings the bytes up to date with the program's items, and returns them.
  SendView pack() const {
    if (copy_ && copy_->layout) copy_->layout->pack(copy_->address, copy_->count, copy_->bytes.get());
    SendView packed(view_.bytes);
    packed.element_size = view_.element_size;
    packed.type = view_.type;
    return packed;
  }

  /// Brings the program's items up to date with the first so many bytes.
  void unpack(std::size_t bytes = std::numeric_limits<std::size_t>::max()) const {
    if (copy_) copy_->layout->unpack(view_.bytes.first(std::min(bytes, size())), copy_->address);
  }

  /// Gives the program's items bytes that arrived elsewhere, which must not be too many.
  void fill_from(comm::ConstBytes packed) const {
    comm::move_bytes(packed, view_.bytes.data());
    unpack(packed.size());
  }

  /// Returns a copy of the items as they are now, to be sent while the program's buffer changes.
  MessageBuffer snapshot() const;

 private:
  struct Copy {
    std::unique_ptr<std::byte[]> bytes;
    /// A snapshot has no layout.
    Layout::Shared layout = nullptr;
    MPI_Aint address = 0;
    std::size_t count = 0;
  };

  void lay_out(const void* buffer, MPI_Count count, MPI_Datatype type);

  ReceiveView view_;
  std::unique_ptr<Copy> copy_;
};

}  // namespace rondo::mpi
