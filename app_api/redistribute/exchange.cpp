#include "app_api/redistribute/exchange.hpp"

#include <algorithm>
#include <utility>

namespace rondo::detail {
namespace {

std::vector<Piece> overlap(const Box& source, const Box& target, Index3 period) {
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

template <class Real>
void Exchange::run(const PatchOf<Real>& from, const PatchOf<Real>& to, Merge merge) {
  std::vector<Request> requests;
  incoming_.shape<Real>(ranks_, 1, to.width);
  outgoing_.shape<Real>(ranks_, 1, to.width);
  incoming_.start_receives(ranks_, requests);
  outgoing_.for_each_piece<Real>(
      0, [&](const Piece& piece, const PatchOf<Real>& packed) { transfer(from, packed, piece.region, piece.shift); });
  outgoing_.start_sends(ranks_, requests);

  for (const Piece& piece : local_) {
    const bool in_place = from.data == to.data && piece.shift == Index3{};
    if (!in_place) transfer(from, to, piece.region, piece.shift, merge);
  }
  wait_all(requests);
  incoming_.finish_receives();
  incoming_.for_each_piece<Real>(
      0, [&](const Piece& piece, const PatchOf<Real>& packed) { transfer(packed, to, piece.region, {}, merge); });
}

template void Exchange::run(const PatchOf<float>&, const PatchOf<float>&, Merge);
template void Exchange::run(const PatchOf<double>&, const PatchOf<double>&, Merge);

}  // namespace rondo::detail
