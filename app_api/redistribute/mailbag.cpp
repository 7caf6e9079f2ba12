#include "app_api/redistribute/mailbag.hpp"

#include <utility>

namespace rondo::detail {
namespace {

template <class View>
auto first_bytes(const View& view, std::int64_t count) {
  return Kokkos::subview(view, std::pair<std::int64_t, std::int64_t>(0, count));
}

template <class Space, class View>
Kokkos::View<std::byte*, Space> stand_in_for(const View& buffer) {
  if constexpr (std::is_same_v<Space, typename View::memory_space>) {
    return buffer;
  } else {
    return Kokkos::View<std::byte*, Space>(Kokkos::view_alloc("staged", Kokkos::WithoutInitializing), buffer.size());
  }
}

}  // namespace

void Mailbag::add(int rank, std::vector<Piece> pieces) {
  std::erase_if(pieces, [](const Piece& piece) { return piece.region.empty(); });
  if (pieces.empty()) return;
  std::int64_t size = 0;
  for (const Piece& piece : pieces) size += piece.region.size();
  messages_.push_back({rank, std::move(pieces), size});
  size_ += size;
}

void Mailbag::make_room(const Communicator& ranks, std::int64_t bytes_per_index) {
  bytes_per_index_ = bytes_per_index;
  if (std::cmp_greater_equal(buffer_.size(), size_ * bytes_per_index)) return;
  pin_ = {};
  buffer_ = allocate<std::byte>("messages", size_ * bytes_per_index);
  staged_ = stand_in_for<StagingSpace>(buffer_);
  pin_ = ranks.pin(std::span(staged_.data(), staged_.size()));
}

template <class Start>
void Mailbag::start_each(std::vector<Request>& requests, const Start& start) const {
  std::byte* next = staged_.data();
  for (const Message& message : messages_) {
    requests.push_back(start(std::span(next, message.size * bytes_per_index_), message.rank));
    next += message.size * bytes_per_index_;
  }
}

void Mailbag::start_sends(const Communicator& ranks, std::vector<Request>& requests) const {
  Kokkos::deep_copy(first_bytes(staged_, size_ * bytes_per_index_), first_bytes(buffer_, size_ * bytes_per_index_));
  start_each(requests, [&](std::span<std::byte> data, int rank) { return ranks.start_send(data, rank, 0); });
}

void Mailbag::start_receives(const Communicator& ranks, std::vector<Request>& requests) const {
  start_each(requests, [&](std::span<std::byte> data, int rank) { return ranks.start_receive(data, rank, 0); });
}

void Mailbag::finish_receives() const {
  Kokkos::deep_copy(first_bytes(buffer_, size_ * bytes_per_index_), first_bytes(staged_, size_ * bytes_per_index_));
}

}  // namespace rondo::detail
