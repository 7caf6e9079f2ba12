#include "app_api/spectral/line_transform.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include <rondo/kernel.hpp>

namespace rondo::detail {
namespace {

/// Neighbouring lines share cache lines, and this many use up each one that a batch fetches.
constexpr int lines_per_batch = 8;

fftw_complex* as_complex(double* data) { return reinterpret_cast<fftw_complex*>(data); }

/// A patch, brought to the host and seen as lines along an axis. Each element of a line is `width` doubles.
class HostLines {
 public:
  HostLines(const Patch& patch, int axis, int width)
      : kernel_side_(patch.data, patch.box.size() * patch.width),
        host_(Kokkos::create_mirror_view(kernel_side_)),
        width_(width),
        length_(patch.box.extent(axis)),
        stride_(patch.width) {
    for (int faster = 0; faster < axis; ++faster) stride_ *= patch.box.extent(faster);
  }

  void download() const { Kokkos::deep_copy(host_, kernel_side_); }
  void upload() const { Kokkos::deep_copy(kernel_side_, host_); }

  std::int64_t count() const { return static_cast<std::int64_t>(host_.size()) / (length_ * width_); }

  void read(std::int64_t line, double* packed) const { copy(start(line), stride_, packed, width_); }
  void write(std::int64_t line, const double* packed) const { copy(packed, width_, start(line), stride_); }

 private:
  double* start(std::int64_t line) const {
    const std::int64_t first = line * width_;
    return host_.data() + first / stride_ * stride_ * length_ + first % stride_;
  }

  void copy(const double* from, std::int64_t from_stride, double* to, std::int64_t to_stride) const {
    if (stride_ == width_) {
      std::copy_n(from, length_ * width_, to);
    } else if (width_ == 1) {
      for (std::int64_t i = 0; i < length_; ++i) to[i * to_stride] = from[i * from_stride];
    } else {
      for (std::int64_t i = 0; i < length_; ++i) std::copy_n(from + i * from_stride, 2, to + i * to_stride);
    }
  }

  Storage<double> kernel_side_;
  Storage<double>::HostMirror host_;
  std::int64_t width_;
  std::int64_t length_;
  std::int64_t stride_;
};

}  // namespace

LineTransform::LineTransform(Kind kind, int axis, int cells, std::int64_t lines)
    : kind_(kind),
      axis_(axis),
      cells_(cells),
      batch_(static_cast<int>(std::min<std::int64_t>(lines, lines_per_batch))),
      // Whole cache lines, and one to spare so that lines of 2^n values do not compete for the same cache sets.
      pitch_((2 * cells + 7) / 8 * 8 + 8) {
  for (int thread = 0; thread < Kokkos::DefaultHostExecutionSpace().concurrency(); ++thread) {
    workspaces_.push_back({make_buffer(), make_buffer()});
  }
  forward_ = make_plan(FFTW_FORWARD);
  if (kind == Kind::sine) {
    for (int mode = 0; mode < cells; ++mode) {
      cosines_.push_back(std::cos(std::numbers::pi * mode / cells));
      sines_.push_back(std::sin(std::numbers::pi * mode / cells));
    }
  } else {
    backward_ = make_plan(FFTW_BACKWARD);
  }
}

LineTransform::Buffer LineTransform::make_buffer() const {
  const std::size_t size = static_cast<std::size_t>(batch_) * pitch_;
  Buffer buffer(fftw_alloc_real(size));
  if (!buffer) throw std::bad_alloc();
  std::fill_n(buffer.get(), size, 0.0);
  return buffer;
}

LineTransform::Plan LineTransform::make_plan(int sign) const {
  double* in = workspaces_.front().in.get();
  double* out = workspaces_.front().out.get();
  const int complex_pitch = pitch_ / 2;
  if (kind_ != Kind::real) {
    return Plan(fftw_plan_many_dft(1, &cells_, batch_, as_complex(in), nullptr, 1, complex_pitch, as_complex(out),
                                   nullptr, 1, complex_pitch, sign, FFTW_ESTIMATE));
  }
  if (sign == FFTW_FORWARD) {
    return Plan(fftw_plan_many_dft_r2c(1, &cells_, batch_, in, nullptr, 1, pitch_, as_complex(out), nullptr, 1,
                                       complex_pitch, FFTW_ESTIMATE));
  }
  return Plan(fftw_plan_many_dft_c2r(1, &cells_, batch_, as_complex(in), nullptr, 1, complex_pitch, out, nullptr, 1,
                                     pitch_, FFTW_ESTIMATE));
}

void LineTransform::run(fftw_plan plan, const Patch& from, const Patch& to) const {
  if (from.box.empty()) return;
  const bool sine = kind_ == Kind::sine;
  const HostLines source(from, axis_, sine ? 1 : from.width);
  const HostLines target(to, axis_, sine ? 1 : to.width);
  // A sine line starts after the wall's node.
  const std::int64_t lead = sine ? 1 : 0;
  const std::int64_t lines = source.count();
  const auto threads = static_cast<int>(workspaces_.size());

  source.download();
  Kokkos::parallel_for("lines", Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>(0, threads), [&](int thread) {
    const Workspace& work = workspaces_[thread];
    const std::int64_t end = lines * (thread + 1) / threads;
    for (std::int64_t first = lines * thread / threads; first < end; first += batch_) {
      const std::int64_t count = std::min<std::int64_t>(batch_, end - first);
      for (std::int64_t i = 0; i < count; ++i) source.read(first + i, work.in.get() + i * pitch_ + lead);
      const double* results = run_batch(plan, work);
      for (std::int64_t i = 0; i < count; ++i) target.write(first + i, results + i * pitch_ + lead);
    }
  });
  target.upload();
}

const double* LineTransform::run_batch(fftw_plan plan, const Workspace& work) const {
  double* in = work.in.get();
  double* out = work.out.get();
  if (kind_ == Kind::sine) return run_sine_batch(work);
  if (kind_ == Kind::complex) {
    fftw_execute_dft(plan, as_complex(in), as_complex(out));
  } else if (plan == forward_.get()) {
    fftw_execute_dft_r2c(plan, in, as_complex(out));
  } else {
    fftw_execute_dft_c2r(plan, as_complex(in), out);
  }
  return out;
}

// FFTW's own sine transform uses no vector instructions and takes several times as long as this. The line is continued
// to an odd sequence of 2n values, which are read as n complex ones. Modes m and n - m of their transform then give
// the transforms of the even and the odd entries, and one butterfly joins those. The transform is its own inverse.
const double* LineTransform::run_sine_batch(const Workspace& work) const {
  const std::int64_t n = cells_;
  for (std::int64_t i = 0; i < batch_; ++i) {
    double* line = work.in.get() + i * pitch_;
    double* mirrored = line + n;
    for (std::int64_t j = 1; j < n; ++j) mirrored[j] = -line[n - j];
    line[0] = mirrored[0] = 0;
  }
  fftw_execute_dft(forward_.get(), as_complex(work.in.get()), as_complex(work.out.get()));
  for (std::int64_t i = 0; i < batch_; ++i) {
    const double* z = work.out.get() + i * pitch_;
    double* line = work.in.get() + i * pitch_;
    for (std::int64_t m = 1; m <= n / 2; ++m) {
      const std::int64_t opposite = n - m;
      const double even = z[2 * opposite + 1] - z[2 * m + 1];
      const double odd = cosines_[m] * (z[2 * m] - z[2 * opposite]) + sines_[m] * (z[2 * m + 1] + z[2 * opposite + 1]);
      line[m] = 0.5 * (odd + even);
      line[opposite] = 0.5 * (odd - even);
    }
  }
  return work.in.get();
}

}  // namespace rondo::detail
