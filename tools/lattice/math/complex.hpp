#pragma once

#include <reprotune/config.hpp>

/// On a GPU, small arrays stay in registers only if their loops are unrolled, and long bodies compile slowly if theirs
/// are. The host's compiler is left to itself.
#ifdef __CUDA_ARCH__
#define LATTICE_UNROLLED _Pragma("unroll")
#define LATTICE_ROLLED _Pragma("unroll 1")
#else
#define LATTICE_UNROLLED
#define LATTICE_ROLLED
#endif

namespace reprotune::lattice {

/// Unlike `std::complex`, it loads in one instruction, and its products round as written on every backend.
template <class Real>
struct alignas(2 * sizeof(Real)) Complex {
  using value_type = Real;

  Real re;
  Real im;

  REPROTUNE_HOST_DEVICE friend Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  REPROTUNE_HOST_DEVICE friend Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  REPROTUNE_HOST_DEVICE friend Complex operator-(Complex a) { return {-a.re, -a.im}; }
  REPROTUNE_HOST_DEVICE friend Complex operator*(Real a, Complex b) { return {a * b.re, a * b.im}; }
  REPROTUNE_HOST_DEVICE friend Complex operator*(Complex a, Complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  REPROTUNE_HOST_DEVICE friend Complex conj(Complex a) { return {a.re, -a.im}; }
  REPROTUNE_HOST_DEVICE friend Complex timesI(Complex a) { return {-a.im, a.re}; }
  REPROTUNE_HOST_DEVICE friend Real norm2(Complex a) { return a.re * a.re + a.im * a.im; }

  template <class To>
  REPROTUNE_HOST_DEVICE Complex<To> as() const {
    return {static_cast<To>(re), static_cast<To>(im)};
  }
};

/// N numbers of one site, held in registers.
template <class Real, int N>
struct Numbers {
  Complex<Real> values[N];

  REPROTUNE_HOST_DEVICE Complex<Real>& operator[](int i) { return values[i]; }
  REPROTUNE_HOST_DEVICE const Complex<Real>& operator[](int i) const { return values[i]; }

  /// The numbers `make(0)` to `make(N - 1)`.
  template <class Make>
  REPROTUNE_HOST_DEVICE static Numbers of(const Make& make) {
    Numbers result;
    LATTICE_UNROLLED
    for (int i = 0; i < N; ++i) result[i] = make(i);
    return result;
  }

  REPROTUNE_HOST_DEVICE friend Numbers operator+(const Numbers& a, const Numbers& b) {
    return of([&](int i) { return a[i] + b[i]; });
  }
  REPROTUNE_HOST_DEVICE friend Numbers operator-(const Numbers& a, const Numbers& b) {
    return of([&](int i) { return a[i] - b[i]; });
  }
  REPROTUNE_HOST_DEVICE friend Numbers operator*(Real a, const Numbers& b) {
    return of([&](int i) { return a * b[i]; });
  }
  REPROTUNE_HOST_DEVICE friend Numbers operator*(Complex<Real> a, const Numbers& b) {
    return of([&](int i) { return a * b[i]; });
  }
  REPROTUNE_HOST_DEVICE friend Numbers timesI(const Numbers& a) {
    return of([&](int i) { return timesI(a[i]); });
  }
  REPROTUNE_HOST_DEVICE friend Real norm2(const Numbers& a) {
    Real sum = 0;
    LATTICE_UNROLLED
    for (int i = 0; i < N; ++i) sum += norm2(a[i]);
    return sum;
  }
};

}  // namespace reprotune::lattice
