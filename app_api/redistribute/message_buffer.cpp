#include "app_api/redistribute/message_buffer.hpp"

#include <algorithm>
#include <utility>

namespace rondo::detail {
namespace {

template <class View>
auto payload_in(const View& view, std::size_t bytes) {
  return Kokkos::subview(view, std::pair(MessageBuffer::header_bytes, MessageBuffer::header_bytes + bytes));
}

template <class Space, class View>
Kokkos::View<std::byte*, Space> mirror_in(const View& buffer) {
  if constexpr (std::is_same_v<Space, typename View::memory_space>) {
    return buffer;
  } else {
    return Kokkos::View<std::byte*, Space>(Kokkos::view_alloc("staged", Kokkos::WithoutInitializing), buffer.size());
  }
}

}  // namespace

void MessageBuffer::resize(const Communicator& ranks, std::size_t payload_bytes) {
  // The network copies shorter messages through buffers of its own.
  constexpr std::size_t shortest_pinned = 4096;
  payload_bytes_ = payload_bytes;
  if (on_host_.size() >= header_bytes + payload_bytes) return;
  const std::size_t bytes = std::max(header_bytes + payload_bytes, on_host_.size() + on_host_.size() / 2);
  pin_ = {};
  on_host_ = {};
  grow_to_hold(in_kernels_, "message", static_cast<std::int64_t>(bytes));
  on_host_ = mirror_in<StagingSpace>(in_kernels_);
  if (bytes >= shortest_pinned) pin_ = ranks.pin(std::span(on_host_.data(), on_host_.size()));
}

void MessageBuffer::copy_to_host() const {
  if (kernels_run_on_host) return;
  Kokkos::deep_copy(payload_in(on_host_, payload_bytes_), payload_in(in_kernels_, payload_bytes_));
}

void MessageBuffer::copy_to_kernels() const {
  if (kernels_run_on_host) return;
  Kokkos::deep_copy(payload_in(in_kernels_, payload_bytes_), payload_in(on_host_, payload_bytes_));
}

}  // namespace rondo::detail
