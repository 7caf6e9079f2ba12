#include "app_api/spectral/cufft.hpp"
#include "app_api/spectral/padded_lines.hpp"

namespace rondo::detail {

template <class Real>
struct LineTransform<Real>::Backend {
  Storage<Kokkos::complex<Real>> padded;
  Cufft<Real> dft;
};

template <class Real>
LineTransform<Real>::LineTransform(LineKind kind, int axis, Index3 cells)
    : kind_(kind), axis_(axis), cells_(cells[axis]), backend_(std::make_shared<Backend>()) {}

template <class Real>
void LineTransform<Real>::run(Direction direction, const Box& box, const PatchOf<Real>& from,
                              const PatchOf<Real>& to) const {
  if (!box.empty()) transform_padded(*this, direction, box, from, to, backend_->padded, backend_->dft);
}

template class LineTransform<float>;
template class LineTransform<double>;

}  // namespace rondo::detail
