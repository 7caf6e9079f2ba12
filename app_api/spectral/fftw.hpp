#pragma once

#include <fftw3.h>

namespace rondo::detail {

/// FFTW's functions for one precision.
template <class Real>
struct Fftw;

template <>
struct Fftw<double> {
  using Plan = fftw_plan_s;
  using Complex = fftw_complex;
  static constexpr auto allocate = fftw_alloc_real;
  static constexpr auto free = fftw_free;
  static constexpr auto destroy_plan = fftw_destroy_plan;
  static constexpr auto plan_dft = fftw_plan_many_dft;
  static constexpr auto plan_r2c = fftw_plan_many_dft_r2c;
  static constexpr auto plan_c2r = fftw_plan_many_dft_c2r;
  static constexpr auto plan_r2r = fftw_plan_many_r2r;
  static constexpr auto dft = fftw_execute_dft;
  static constexpr auto r2c = fftw_execute_dft_r2c;
  static constexpr auto c2r = fftw_execute_dft_c2r;
  static constexpr auto r2r = fftw_execute_r2r;
};

template <>
struct Fftw<float> {
  using Plan = fftwf_plan_s;
  using Complex = fftwf_complex;
  static constexpr auto allocate = fftwf_alloc_real;
  static constexpr auto free = fftwf_free;
  static constexpr auto destroy_plan = fftwf_destroy_plan;
  static constexpr auto plan_dft = fftwf_plan_many_dft;
  static constexpr auto plan_r2c = fftwf_plan_many_dft_r2c;
  static constexpr auto plan_c2r = fftwf_plan_many_dft_c2r;
  static constexpr auto plan_r2r = fftwf_plan_many_r2r;
  static constexpr auto dft = fftwf_execute_dft;
  static constexpr auto r2c = fftwf_execute_dft_r2c;
  static constexpr auto c2r = fftwf_execute_dft_c2r;
  static constexpr auto r2r = fftwf_execute_r2r;
};

}  // namespace rondo::detail
