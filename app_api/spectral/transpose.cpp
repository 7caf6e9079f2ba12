#include "app_api/spectral/transpose.hpp"

#include <utility>

namespace rondo::detail {

template <class Real>
Transpose<Real>::Transpose(Communicator ranks, std::span<const Box> before, std::span<const Box> after, int width)
    : ranks_(std::move(ranks)), width_(width), kept_(intersection(before[ranks_.rank()], after[ranks_.rank()])) {
  const int me = ranks_.rank();
  for (int peer = 0; peer < ranks_.size(); ++peer) {
    if (peer == me) continue;
    before_.add(peer, {{intersection(before[me], after[peer])}});
    after_.add(peer, {{intersection(before[peer], after[me])}});
  }
}

template <class Real>
void Transpose<Real>::make_room(std::size_t arrays) {
  before_.shape<Real>(ranks_, arrays, width_);
  after_.shape<Real>(ranks_, arrays, width_);
  grow_to_hold(kept_values_, "transform", kept_.size() * width_ * static_cast<std::int64_t>(arrays));
}

template <class Real>
PatchList<Real> Transpose<Real>::patch_list(const Mailbag& mailbag, std::size_t array) const {
  PatchList<Real> patches;
  if (!kept_.empty())
    patches.push_back({kept_values_.data() + array * kept_.size() * width_, Layout::dense(kept_), width_});
  mailbag.for_each_piece<Real>(array, [&](const Piece&, const PatchOf<Real>& packed) { patches.push_back(packed); });
  return patches;
}

template <class Real>
void Transpose<Real>::run(Direction direction) const {
  std::vector<Request> requests;
  receiver(direction).start_receives(ranks_, requests);
  sender(direction).start_sends(ranks_, requests);
  wait_all(requests);
  receiver(direction).finish_receives();
}

template class Transpose<float>;
template class Transpose<double>;

}  // namespace rondo::detail
