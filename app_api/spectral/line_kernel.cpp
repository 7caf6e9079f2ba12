#include "app_api/spectral/line_kernel.hpp"

// What is included before Highway is compiled for the baseline CPU, so the linker may pick any copy of it.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "app_api/spectral/read_ahead.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "app_api/spectral/line_kernel.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>

#include "app_api/spectral/staging-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rondo::detail::HWY_NAMESPACE::spectral {

/// Runs a job with vectors of one size.
template <class D>
class JobRunner {
 public:
  using Real = TFromD<D>;

  JobRunner(const LineTables<Real>& tables, const LineJob<Real>& job, LineScratch<Real>& scratch)
      : tables_(tables),
        job_(job),
        scratch_(scratch),
        lines_(job.lines()),
        parts_(tables.kind == LineKind::complex ? 1 : std::min(job.from.width, job.to.width)),
        streams_(job.streams && std::ranges::all_of(job.to.starts, is_aligned)),
        read_ahead_(job.upcoming, scratch.work_per_vector * vectors()) {
    // Staging moves whole squares. Before it come an entry of zeros and one for results that are dropped.
    const std::size_t staged = std::max(job.from.count * job.from.width, job.to.count * job.to.width) + lanes<D>;
    const std::size_t all = 4 + staged + tables.work_numbers();
    scratch.numbers.resize(std::max(scratch.numbers.size(), all * lanes<D> + cache_line_bytes));
    Work<D> blanks{scratch.numbers.data(), &read_ahead_};
    while (!is_aligned(blanks.data)) ++blanks.data;
    blanks.set(0, {hn::Zero(D()), hn::Zero(D())});
    staging_ = blanks.from(2);
    work_ = {staging_.data + staged * lanes<D>, &read_ahead_};

    const int values = value_count(tables.kind, tables.cells);
    const int modes = mode_count(tables.kind, tables.cells);
    const bool forward = job.direction == Direction::forward;
    from_ = side_of(job.from, forward ? values : modes, blanks.data, scratch.staged_rows[0]);
    to_ = side_of(job.to, forward ? modes : values, blanks.from(1).data, scratch.staged_rows[1]);
  }

  void run() {
    for (int first = 0; first < lines_; first += lanes<D>) run_vector(first, std::min(lanes<D>, lines_ - first));
    if (streams_) hwy::FlushStream();
    scratch_.work_per_vector = read_ahead_.work_done() / vectors();
  }

 private:
  /// The input or the output.
  struct Side {
    /// Whether a full vector of lines can do without staging.
    bool is_direct;
    /// Whether its lines are real, and stored as complex ones.
    bool is_widened;
    Real* const* staged_rows;
  };

  static bool is_aligned(const Real* address) {
    return reinterpret_cast<std::uintptr_t>(address) % cache_line_bytes == 0;
  }
  int vectors() const { return (lines_ + lanes<D> - 1) / lanes<D>; }

  Side side_of(const Rows<Real>& rows, int entries, Real* blank, std::vector<Real*>& table) const {
    const bool is_widened = tables_.kind != LineKind::complex && tables_.kind != LineKind::real && rows.width > parts_;
    const bool is_direct = job_.columns > 0 && rows.count == entries && !is_widened;
    if (is_direct && lines_ % lanes<D> == 0) return {true, false, nullptr};
    const std::ptrdiff_t pitch = (is_widened ? 1 : rows.width) * lanes<D>;
    table.assign(entries, blank);
    for (int i = 0; i < rows.count; ++i) table[rows.first + i] = staging_.data + i * pitch;
    return {is_direct, is_widened, table.data()};
  }

  void run_vector(int first, int count) {
    const auto columns_of = [&](const Rows<Real>& rows, const Side& side, bool is_staged) {
      if (is_staged) return Columns<D>{side.staged_rows, 0, job_.scale, false};
      return Columns<D>{rows.starts.data(), first * rows.width, job_.scale, streams_};
    };
    const bool stages_input = !from_.is_direct || count < lanes<D>;
    const bool stages_output = !to_.is_direct || count < lanes<D>;
    Columns<D> from = columns_of(job_.from, from_, stages_input);
    Columns<D> to = columns_of(job_.to, to_, stages_output);

    if (stages_input) job_.from.width == 1 ? stage<1>(first, count) : stage<2>(first, count);
    for (int part = 0; part < parts_; ++part, from.offset += lanes<D>, to.offset += lanes<D>) {
      transform_columns(tables_, job_.direction, from, to, work_);
    }
    if (stages_output) job_.to.width == 1 ? unstage<1>(first, count) : unstage<2>(first, count);
  }

  template <int Width>
  void stage(int first, int count) const {
    job_.columns > 0 ? stage_columns<Width>(job_.from, first, count, staging_)
                     : stage_rows<Width>(job_.from, first, staging_);
    if (from_.is_widened) narrow_staged(job_.from.count, staging_);
  }

  template <int Width>
  void unstage(int first, int count) const {
    if (to_.is_widened) widen_staged(job_.to.count, staging_);
    job_.columns > 0 ? unstage_columns<Width>(job_.to, first, count, staging_, streams_)
                     : unstage_rows<Width>(job_.to, first, staging_, streams_);
  }

  const LineTables<Real>& tables_;
  const LineJob<Real>& job_;
  LineScratch<Real>& scratch_;
  int lines_;
  /// It is 2 if each line stands for two real ones.
  int parts_;
  bool streams_;
  ReadAhead read_ahead_;
  Work<D> staging_{};
  Work<D> work_{};
  Side from_{};
  Side to_{};
};

template <class Real>
void run_job(const LineTables<Real>& tables, const LineJob<Real>& job, LineScratch<Real>& scratch) {
  // Empty lanes would multiply the memory of a few long lines.
  if constexpr (has_fused_vectors) {
    constexpr int long_line = 1 << 14;
    const int most_without_vectors = tables.cells < long_line ? 1 : lanes<hn::ScalableTag<Real>> / 2;
    if (job.lines() > most_without_vectors) return JobRunner<hn::ScalableTag<Real>>(tables, job, scratch).run();
  }
  JobRunner<hn::CappedTag<Real, 1>>(tables, job, scratch).run();
}

}  // namespace rondo::detail::HWY_NAMESPACE::spectral

namespace rondo::detail::HWY_NAMESPACE {

void transform_floats(const LineTables<float>& tables, const LineJob<float>& job, LineScratch<float>& scratch) {
  spectral::run_job(tables, job, scratch);
}

void transform_doubles(const LineTables<double>& tables, const LineJob<double>& job, LineScratch<double>& scratch) {
  spectral::run_job(tables, job, scratch);
}

}  // namespace rondo::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rondo::detail {

HWY_EXPORT(transform_floats);
HWY_EXPORT(transform_doubles);

void transform_lines(const LineTables<float>& tables, const LineJob<float>& job, LineScratch<float>& scratch) {
  HWY_DYNAMIC_DISPATCH(transform_floats)(tables, job, scratch);
}

void transform_lines(const LineTables<double>& tables, const LineJob<double>& job, LineScratch<double>& scratch) {
  HWY_DYNAMIC_DISPATCH(transform_doubles)(tables, job, scratch);
}

}  // namespace rondo::detail
#endif
