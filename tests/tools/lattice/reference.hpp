#pragma once

#include <array>
#include <complex>
#include <cstddef>

#include "lattice/fields/transfer.hpp"

/// The Wilson-clover operator as textbooks print it, with dense matrices. It shares no arithmetic with the product.
namespace reprotune::lattice::reference {

using Number = std::complex<double>;

template <int N>
struct Dense {
  Number at[N][N]{};

  Dense operator*(const Dense& other) const {
    Dense result;
    for (int n = 0; n < N * N * N; ++n)
      result.at[n / N / N][n % N] += at[n / N / N][n / N % N] * other.at[n / N % N][n % N];
    return result;
  }
  /// This, plus a multiple of the other.
  Dense plus(Number factor, const Dense& other) const {
    Dense result = *this;
    for (int n = 0; n < N * N; ++n) result.at[n / N][n % N] += factor * other.at[n / N][n % N];
    return result;
  }
  Dense dagger() const {
    Dense result;
    for (int n = 0; n < N * N; ++n) result.at[n / N][n % N] = std::conj(at[n % N][n / N]);
    return result;
  }
  static Dense one() {
    Dense result;
    for (int n = 0; n < N; ++n) result.at[n][n] = 1;
    return result;
  }
};

using Colour = Dense<3>;
using Spin = Dense<4>;

constexpr Number i{0, 1};
inline const Spin gammas[4] = {{{{0, 0, 0, -i}, {0, 0, -i, 0}, {0, i, 0, 0}, {i, 0, 0, 0}}},
                               {{{0, 0, 0, -1}, {0, 0, 1, 0}, {0, 1, 0, 0}, {-1, 0, 0, 0}}},
                               {{{0, 0, -i, 0}, {0, 0, 0, i}, {i, 0, 0, 0}, {0, -i, 0, 0}}},
                               {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, -1, 0}, {0, 0, 0, -1}}}};

/// A gauge field on the host.
struct Gauge {
  Box box;
  HostField links;

  Coordinates shifted(Coordinates x, int mu, int by) const {
    x[mu] = (x[mu] + by + box.extents[mu]) % box.extents[mu];
    return x;
  }

  Colour link(const Coordinates& x, int mu) const {
    Colour u;
    for (int n = 0; n < 9; ++n) {
      const Complex<double> entry = links[(box.indexOf(x) * 4 + mu) * 9 + n];
      u.at[n / 3][n % 3] = {entry.re, entry.im};
    }
    return u;
  }

  Colour leaves(const Coordinates& x, int mu, int nu) const {
    const auto u = [&](int alongMu, int alongNu, int axis) {
      return link(shifted(shifted(x, mu, alongMu), nu, alongNu), axis);
    };
    const auto v = [&](int alongMu, int alongNu, int axis) { return u(alongMu, alongNu, axis).dagger(); };
    return (u(0, 0, mu) * u(1, 0, nu) * v(0, 1, mu) * v(0, 0, nu))
        .plus(1, u(0, 0, nu) * v(-1, 1, mu) * v(-1, 0, nu) * u(-1, 0, mu))
        .plus(1, v(-1, 0, mu) * v(-1, -1, nu) * u(-1, -1, mu) * u(0, -1, nu))
        .plus(1, v(0, -1, nu) * u(0, -1, mu) * u(1, -1, nu) * v(0, 0, mu));
  }
};

/// out(to) += factor (spin ⊗ colour) in(from), for sites in lexical order.
inline void addTerm(Number factor, const Spin& spin, const Colour& colour, const HostField& in, std::size_t from,
                    HostField& out, std::size_t to) {
  for (int row = 0; row < 12; ++row) {
    Number sum;
    for (int column = 0; column < 12; ++column) {
      const Complex<double> value = in[12 * from + column];
      const Number entry = spin.at[row / 3][column / 3];
      if (entry != 0.0) sum += factor * entry * colour.at[row % 3][column % 3] * Number(value.re, value.im);
    }
    out[12 * to + row] = out[12 * to + row] + Complex<double>{sum.real(), sum.imag()};
  }
}

/// D = 1 - κ H + κ csw (i / 2) Σ_μν σ_μν F_μν, with σ_μν = (i / 2) [γ_μ, γ_ν] and F_μν = (Q_μν - Q_νμ) / 8.
inline HostField applyD(const Gauge& gauge, double kappa, double csw, const HostField& in) {
  HostField out = in;
  const Box& box = gauge.box;
  box.forEachPoint([&](const Coordinates& x) {
    for (int mu = 0; mu < 4; ++mu) {
      for (const int step : {1, -1}) {
        const Coordinates y = gauge.shifted(x, mu, step);
        const bool wraps = mu == 3 && x[3] == (step > 0 ? box.extents[3] - 1 : 0);
        addTerm(wraps ? kappa : -kappa, Spin::one().plus(-step, gammas[mu]),
                step > 0 ? gauge.link(x, mu) : gauge.link(y, mu).dagger(), in, box.indexOf(y), out, box.indexOf(x));
      }
      // Both orders of a pair give the same term.
      for (int nu = 0; nu < mu && csw != 0; ++nu) {
        const Spin commutator = (gammas[mu] * gammas[nu]).plus(-1, gammas[nu] * gammas[mu]);
        const Colour leaves = gauge.leaves(x, mu, nu);
        addTerm(2 * kappa * csw * (i / 2.0) * (i / 2.0) / 8.0, commutator, leaves.plus(-1, leaves.dagger()), in,
                box.indexOf(x), out, box.indexOf(x));
      }
    }
  });
  return out;
}

inline HostField timesGamma5(const HostField& in) {
  const Spin gamma5 = gammas[0] * gammas[1] * gammas[2] * gammas[3];
  HostField out(in.size());
  for (std::size_t site = 0; site < in.size() / 12; ++site) addTerm(1, gamma5, Colour::one(), in, site, out, site);
  return out;
}

}  // namespace reprotune::lattice::reference
