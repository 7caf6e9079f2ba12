#pragma once

#include <span>
#include <vector>

#include <rondo/grid.hpp>
#include <rondo/kernel.hpp>

#include "app_api/array/host_copy.hpp"

namespace rondo::detail {

/// A region of an index space, and how far it lies from where its sender has it.
struct Piece {
  Box region;
  Index3 shift{};
};

/// The pieces that a rank trades with others in one direction, packed end to end where kernels and the network can
/// reach them. The pieces of several arrays of one width share a message.
class Mailbag {
 public:
  void add(int rank, std::vector<Piece> pieces);

  /// Must come before the rest. It keeps the contents only if it needs no more room.
  template <class Real>
  void shape(const Communicator& ranks, std::size_t arrays, int width) {
    arrays_ = arrays;
    width_ = width;
    make_room(ranks, static_cast<std::int64_t>(arrays * width * sizeof(Real)));
  }

  /// Calls `visit(piece, patch)` for the places of one array.
  template <class Real, class Visit>
  void for_each_piece(std::size_t array, const Visit& visit) const {
    auto* start = reinterpret_cast<Real*>(buffer_.data());
    for (const Message& message : messages_) {
      Real* next = start + array * message.size * width_;
      for (const Piece& piece : message.pieces) {
        visit(piece, PatchOf<Real>{next, Layout::dense(piece.region), width_});
        next += piece.region.size() * width_;
      }
      start += arrays_ * message.size * width_;
    }
  }

  void start_sends(const Communicator& ranks, std::vector<Request>& requests) const;
  void start_receives(const Communicator& ranks, std::vector<Request>& requests) const;
  /// Once the receives are complete, lets kernels see what they brought.
  void finish_receives() const;

 private:
  struct Message {
    int rank;
    std::vector<Piece> pieces;
    std::int64_t size;
  };

  void make_room(const Communicator& ranks, std::int64_t bytes_per_index);
  template <class Start>
  void start_each(std::vector<Request>& requests, const Start& start) const;

  std::vector<Message> messages_;
  std::int64_t size_ = 0;
  std::size_t arrays_ = 0;
  int width_ = 0;
  std::int64_t bytes_per_index_ = 0;

  Storage<std::byte> buffer_;
  /// The same memory, unless kernels run on a device. It then passes through here.
  Kokkos::View<std::byte*, StagingSpace> staged_;
  Pin pin_;
};

}  // namespace rondo::detail
