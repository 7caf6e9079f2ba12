#pragma once

#include <fftw3.h>

#include <memory>
#include <vector>

#include <rondo/grid.hpp>

namespace rondo::detail {

/// Transforms every line of an array along one axis, without normalising.
///
/// Lines are copied into the cache a few at a time, where one unmeasured FFTW plan of fixed shape transforms them.
/// So a stride costs little, and a run repeats bit for bit.
class LineTransform {
 public:
  enum class Kind {
    /// Between the `cells - 1` values off the walls and as many sine modes. Real and imaginary parts go separately.
    sine,
    /// Between `cells` real values and the `cells / 2 + 1` complex modes that determine the rest.
    real,
    complex
  };

  /// `lines` counts those of all ranks.
  LineTransform(Kind kind, int axis, int cells, std::int64_t lines);

  /// The two may be one array, unless the kind is `real`.
  void forward(const Patch& values, const Patch& modes) const { run(forward_.get(), values, modes); }
  void backward(const Patch& modes, const Patch& values) const { run(backward_.get(), modes, values); }

  /// The factor by which a round trip scales the values.
  double growth() const { return kind_ == Kind::sine ? 2.0 * cells_ : cells_; }

 private:
  struct FftwDeleter {
    void operator()(fftw_plan plan) const { fftw_destroy_plan(plan); }
    void operator()(double* data) const { fftw_free(data); }
  };
  using Plan = std::unique_ptr<fftw_plan_s, FftwDeleter>;
  using Buffer = std::unique_ptr<double, FftwDeleter>;

  /// One thread's batch of lines, before and after FFTW.
  struct Workspace {
    Buffer in;
    Buffer out;
  };

  Buffer make_buffer() const;
  Plan make_plan(int sign) const;
  void run(fftw_plan plan, const Patch& from, const Patch& to) const;
  /// Transforms the lines in `work.in`, and returns where the results lie.
  const double* run_batch(fftw_plan plan, const Workspace& work) const;
  const double* run_sine_batch(const Workspace& work) const;

  Kind kind_;
  int axis_;
  int cells_;
  int batch_;
  /// Doubles from one line of a workspace to the next.
  int pitch_;
  std::vector<Workspace> workspaces_;
  /// Of pi m / cells, for the sine transform.
  std::vector<double> cosines_;
  std::vector<double> sines_;
  Plan forward_;
  Plan backward_;
};

}  // namespace rondo::detail
