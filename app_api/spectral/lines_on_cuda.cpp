#include "app_api/spectral/cufft.hpp"
#include "app_api/spectral/padded_lines.hpp"

namespace rondo::detail {

template <class Real>
struct LineTransform<Real>::Backend {
  Storage<Kokkos::complex<Real>> padded;
  Cufft<Real> dft;
};

template <class Real>
auto LineTransform<Real>::make_backend() const -> std::shared_ptr<Backend> {
  return std::make_shared<Backend>();
}

template <class Real>
void LineTransform<Real>::run(Direction direction, const Box& box, const StepArrays<Real>& arrays) const {
  if (box.empty()) return;
  transform_padded(*this, direction, box, arrays.from[0], arrays.to[0], backend_->padded, backend_->dft);
}

template class LineTransform<float>;
template class LineTransform<double>;

}  // namespace rondo::detail
