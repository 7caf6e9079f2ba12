#include "app_api/grid/exchange.hpp"

#include <algorithm>
#include <utility>

namespace rondo::detail {
namespace {

/// Sets or adds to a region of `to` what `from` has at indices that are lower by `shift`.
template <class Real>
void transfer(const PatchOf<Real>& from, const PatchOf<Real>& to, const Box& region, Index3 shift,
              Exchange::Mode mode) {
  const std::int64_t row_length = std::int64_t{region.extent(0)} * to.width;
  for_each_index(
      "transfer", region.with(0, region.lo.x, region.lo.x + 1), KOKKOS_LAMBDA(Index3 row) {
        const Real* source = from.data + from.box.offset(row - shift) * from.width;
        Real* target = to.data + to.box.offset(row) * to.width;
        for (std::int64_t i = 0; i < row_length; ++i) {
          target[i] = mode == Exchange::Mode::add ? target[i] + source[i] : source[i];
        }
      });
}

}  // namespace

Exchange::Exchange(Communicator ranks, std::span<const Box> sources, std::span<const Box> targets, Index3 period)
    : ranks_(std::move(ranks)) {
  const int me = ranks_.rank();
  local_ = overlap(sources[me], targets[me], period);
  for (int peer = 0; peer < ranks_.size(); ++peer) {
    if (peer == me) continue;
    outgoing_.add(peer, overlap(sources[me], targets[peer], period));
    incoming_.add(peer, overlap(sources[peer], targets[me], period));
  }
}

std::vector<Exchange::Piece> Exchange::overlap(const Box& source, const Box& target, Index3 period) {
  // A halo that is deeper than the domain is long meets several images of one box.
  Box images{{}, {1, 1, 1}};
  for (int axis = 0; axis < 3; ++axis) {
    if (period[axis] == 0) continue;
    const int reach = std::max(target.hi[axis] - source.lo[axis], source.hi[axis] - target.lo[axis]) / period[axis];
    images = images.with(axis, -reach, reach + 1);
  }

  std::vector<Piece> pieces;
  for (std::int64_t i = 0; i < images.size(); ++i) {
    const Index3 image = images.at(i);
    const Index3 shift{image.x * period.x, image.y * period.y, image.z * period.z};
    const Box region = intersection(source.shifted(shift), target);
    if (!region.empty()) pieces.push_back({region, shift});
  }
  return pieces;
}

void Exchange::Mailbag::add(int rank, std::vector<Piece> pieces) {
  if (pieces.empty()) return;
  std::int64_t count = 0;
  for (const Piece& piece : pieces) count += piece.region.size();
  messages.push_back({rank, std::move(pieces), count});
  size += count;
}

void Exchange::Mailbag::make_room(std::int64_t bytes_each, const Communicator& ranks) {
  if (std::cmp_greater_equal(buffer.size(), size * bytes_each)) return;
  pin = {};
  buffer = allocate<std::byte>("messages", size * bytes_each);
  host = Kokkos::create_mirror_view(buffer);
  pin = ranks.pin(std::span(host.data(), host.size()));
}

template <class Real>
void Exchange::pack(Patches<Real> from) {
  auto* next = reinterpret_cast<Real*>(outgoing_.buffer.data());
  for (const Message& message : outgoing_.messages) {
    for (const PatchOf<Real>& patch : from) {
      for (const Piece& piece : message.pieces) {
        transfer(patch, {next, piece.region, patch.width}, piece.region, piece.shift, Mode::copy);
        next += piece.region.size() * patch.width;
      }
    }
  }
  Kokkos::deep_copy(outgoing_.host, outgoing_.buffer);
}

template <class Real>
void Exchange::unpack(Patches<Real> to, Mode mode) const {
  Kokkos::deep_copy(incoming_.buffer, incoming_.host);
  auto* next = reinterpret_cast<Real*>(incoming_.buffer.data());
  for (const Message& message : incoming_.messages) {
    for (const PatchOf<Real>& patch : to) {
      for (const Piece& piece : message.pieces) {
        transfer({next, piece.region, patch.width}, patch, piece.region, {}, mode);
        next += piece.region.size() * patch.width;
      }
    }
  }
}

template <class Real>
void Exchange::run(Patches<Real> from, Patches<Real> to, Mode mode) {
  const std::int64_t numbers_each = to.front().width * std::ssize(to);
  std::vector<Request> requests;
  const auto start_each = [&](const Mailbag& mailbag, auto start) {
    auto* next = reinterpret_cast<Real*>(mailbag.host.data());
    for (const Message& message : mailbag.messages) {
      requests.push_back(start(std::span(next, message.size * numbers_each), message.rank));
      next += message.size * numbers_each;
    }
  };

  incoming_.make_room(numbers_each * sizeof(Real), ranks_);
  outgoing_.make_room(numbers_each * sizeof(Real), ranks_);
  start_each(incoming_, [&](std::span<Real> data, int rank) { return ranks_.start_receive(data, rank, 0); });
  pack(from);
  start_each(outgoing_, [&](std::span<Real> data, int rank) { return ranks_.start_send(data, rank, 0); });

  for (std::size_t i = 0; i < to.size(); ++i) {
    for (const Piece& piece : local_) {
      const bool in_place = from[i].data == to[i].data && piece.shift == Index3{};
      if (!in_place) transfer(from[i], to[i], piece.region, piece.shift, mode);
    }
  }
  wait_all(requests);
  unpack(to, mode);
}

template void Exchange::run(Patches<float>, Patches<float>, Mode);
template void Exchange::run(Patches<double>, Patches<double>, Mode);

}  // namespace rondo::detail
