#include "app_api/spectral/line_kernel.hpp"

#include <algorithm>
#include <cmath>
#include <new>
#include <numbers>

namespace rondo::detail {
namespace {

template <class Real>
auto* as_complex(Real* data) {
  return reinterpret_cast<typename Fftw<Real>::Complex*>(data);
}

}  // namespace

template <class Real>
LineKernel<Real>::LineKernel(LineKind kind, int cells, int lanes, bool side_by_side)
    : kind_(kind), cells_(cells), lanes_(lanes), side_by_side_(side_by_side) {
  const Workspace work = make_workspace();
  forward_ = make_plan(Direction::forward, work);
  backward_ = make_plan(Direction::backward, work);
  for (int mode = 0; kind == LineKind::sine && mode <= cells / 2; ++mode) {
    cosines_.push_back(static_cast<Real>(std::cos(std::numbers::pi * mode / cells)));
    sines_.push_back(static_cast<Real>(std::sin(std::numbers::pi * mode / cells)));
  }
}

template <class Real>
auto LineKernel<Real>::make_workspace() const -> Workspace {
  const auto make_buffer = [size = static_cast<std::size_t>(lanes_) * pitch()] {
    Buffer buffer(Fftw<Real>::allocate(size));
    if (!buffer) throw std::bad_alloc();
    std::fill_n(buffer.get(), size, 0);
    return buffer;
  };
  return {make_buffer(), make_buffer()};
}

template <class Real>
auto LineKernel<Real>::make_plan(Direction direction, const Workspace& work) const -> Plan {
  using Library = Fftw<Real>;
  const bool forward = direction == Direction::forward;
  Real* in = work.in.get();
  Real* out = work.out.get();
  const int stride = side_by_side_ ? lanes_ : 1;
  const int real_distance = side_by_side_ ? 1 : pitch();
  const int complex_distance = side_by_side_ ? 1 : pitch() / 2;

  const auto dft = [&](Real* from, Real* to, int sign) {
    return Plan(Library::plan_dft(1, &cells_, lanes_, as_complex(from), nullptr, stride, complex_distance,
                                  as_complex(to), nullptr, stride, complex_distance, sign, FFTW_ESTIMATE));
  };
  const auto r2r = [&](int length, fftw_r2r_kind there, fftw_r2r_kind back) {
    return Plan(Library::plan_r2r(1, &length, lanes_, in, nullptr, stride, 1, out, nullptr, stride, 1,
                                  forward ? &there : &back, FFTW_ESTIMATE));
  };
  switch (kind_) {
    case LineKind::complex: return dft(in, out, forward ? FFTW_FORWARD : FFTW_BACKWARD);
    case LineKind::sine: return dft(out, in, FFTW_FORWARD);
    case LineKind::cosine: return r2r(cells_ + 1, FFTW_REDFT00, FFTW_REDFT00);
    case LineKind::quarter_sine: return r2r(cells_, FFTW_RODFT01, FFTW_RODFT10);
    case LineKind::quarter_cosine: return r2r(cells_, FFTW_REDFT01, FFTW_REDFT10);
    case LineKind::real: break;
  }
  return Plan(forward ? Library::plan_r2c(1, &cells_, lanes_, in, nullptr, stride, real_distance, as_complex(out),
                                          nullptr, stride, complex_distance, FFTW_ESTIMATE)
                      : Library::plan_c2r(1, &cells_, lanes_, as_complex(in), nullptr, stride, complex_distance, out,
                                          nullptr, stride, real_distance, FFTW_ESTIMATE));
}

template <class Real>
const Real* LineKernel<Real>::run(Direction direction, const Workspace& work) const {
  if (kind_ == LineKind::sine) return run_sine(work);
  const bool forward = direction == Direction::forward;
  auto* plan = (forward ? forward_ : backward_).get();
  Real* in = work.in.get();
  Real* out = work.out.get();

  if (kind_ == LineKind::complex) {
    Fftw<Real>::dft(plan, as_complex(in), as_complex(out));
  } else if (kind_ == LineKind::real && forward) {
    Fftw<Real>::r2c(plan, in, as_complex(out));
  } else if (kind_ == LineKind::real) {
    Fftw<Real>::c2r(plan, as_complex(in), out);
  } else {
    // FFTW's quarter sine leaves out the value on the conductor.
    const int wall = kind_ == LineKind::quarter_sine ? lanes_ : 0;
    if (forward) std::copy_n(in + wall, wall * cells_, in);
    Fftw<Real>::r2r(plan, in, out);
    if (!forward) std::fill(out, std::shift_right(out, out + wall * (cells_ + 1), wall), 0);
  }
  return out;
}

// FFTW's own sine transform uses no vector instructions and takes several times as long as this. The line is continued
// to an odd sequence of 2n values, which are read as n complex ones. Modes m and n - m of their transform then give
// the transforms of the even and the odd entries, and one butterfly joins those. The transform is its own inverse.
template <class Real>
const Real* LineKernel<Real>::run_sine(const Workspace& work) const {
  const std::int64_t n = cells_;
  const std::int64_t lanes = lanes_;
  Real* __restrict const in = work.in.get();
  Real* __restrict const out = work.out.get();

  std::fill_n(in, lanes, 0);
  std::fill_n(in + n * lanes, lanes, 0);
  const auto row = [&](std::int64_t j) { return in + (j <= n ? j : 2 * n - j) * lanes; };
  const auto sign = [&](std::int64_t j) -> Real { return j <= n ? 1 : -1; };
  for (std::int64_t j = 0; j < 2 * n; j += 2) {
    const Real* even = row(j);
    const Real* odd = row(j + 1);
    for (std::int64_t lane = 0; lane < lanes; ++lane) {
      out[j * lanes + 2 * lane] = sign(j) * even[lane];
      out[j * lanes + 2 * lane + 1] = sign(j + 1) * odd[lane];
    }
  }

  Fftw<Real>::dft(forward_.get(), as_complex(out), as_complex(in));

  std::fill_n(out, lanes, 0);
  for (std::int64_t m = 1; m <= n / 2; ++m) {
    const Real* near = in + 2 * m * lanes;
    const Real* far = in + 2 * (n - m) * lanes;
    const Real cosine = cosines_[m];
    const Real sine = sines_[m];
    for (std::int64_t lane = 0; lane < lanes; ++lane) {
      const Real even = far[2 * lane + 1] - near[2 * lane + 1];
      const Real odd = cosine * (near[2 * lane] - far[2 * lane]) + sine * (near[2 * lane + 1] + far[2 * lane + 1]);
      out[m * lanes + lane] = (odd + even) / 2;
      out[(n - m) * lanes + lane] = (odd - even) / 2;
    }
  }
  return out;
}

template class LineKernel<float>;
template class LineKernel<double>;

}  // namespace rondo::detail
