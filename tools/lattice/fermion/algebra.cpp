#include "lattice/fermion/algebra.hpp"

#include <array>

#include <reprotune/for_each.hpp>
#include <reprotune/transform_reduce.hpp>

namespace reprotune::lattice {
namespace {

template <class Real>
Complex<Real> coefficientOf(std::complex<double> value) {
  return Complex<double>{value.real(), value.imag()}.as<Real>();
}

template <class Real>
struct TwoVectors {
  static constexpr int batch = 4;
  const Complex<Real>* x;
  Complex<Real>* y;

  REPROTUNE_HOST_DEVICE Numbers<Real, 2> load(std::size_t i) const { return {{x[i], y[i]}}; }
};

template <class Real>
struct Axpby : TwoVectors<Real> {
  Complex<Real> a;
  Complex<Real> b;

  REPROTUNE_HOST_DEVICE void operator()(std::size_t i, const Numbers<Real, 2>& old) const {
    this->y[i] = a * old[0] + b * old[1];
  }
};

template <class Real>
struct AxpyNorm2 : TwoVectors<Real> {
  Complex<Real> a;

  REPROTUNE_HOST_DEVICE double operator()(std::size_t i, const Numbers<Real, 2>& old) const {
    const Complex<Real> updated = a * old[0] + old[1];
    this->y[i] = updated;
    return norm2(updated.template as<double>());
  }
};

template <class Real>
struct AxpyDot : TwoVectors<Real> {
  const Complex<Real>* z;
  Complex<Real> a;

  REPROTUNE_HOST_DEVICE Numbers<Real, 3> load(std::size_t i) const { return {{this->x[i], this->y[i], z[i]}}; }
  REPROTUNE_HOST_DEVICE std::array<double, 2> operator()(std::size_t i, const Numbers<Real, 3>& old) const {
    const Complex<Real> updated = a * old[0] + old[1];
    this->y[i] = updated;
    const Complex<double> product = conj(old[2].template as<double>()) * updated.template as<double>();
    return {product.re, product.im};
  }
};

struct Gamma5 {
  In<double> x;
  Out<double> y;

  REPROTUNE_HOST_DEVICE void operator()(std::size_t site) const {
    const Numbers<double, 6> upper = x.load<6>(site, 0), lower = x.load<6>(site, 1);
    y.store(site, 0, lower);
    y.store(site, 1, upper);
  }
};

struct AddDensities {
  In<double> x;
  double* densities;

  REPROTUNE_HOST_DEVICE void operator()(std::size_t site) const { densities[site] += norm2(x.load<12>(site, 0)); }
};

}  // namespace

template <class Real>
void axpby(std::complex<double> a, const Spinor<Real>& x, std::complex<double> b, Spinor<Real>& y) {
  forEach(y.lattice().queue(),
          {.key = {"complexAxpby"},
           .updates = {y.owned()},
           .flopsEach = 14,
           .bytesEach = 6 * sizeof(Real),
           .repeatable = true},
          y.ownedSize(), Axpby<Real>{{x.view().data, y.view().data}, coefficientOf<Real>(a), coefficientOf<Real>(b)});
}

template <class Real>
double axpyNorm2(std::complex<double> a, const Spinor<Real>& x, Spinor<Real>& y) {
  return transformReduce(y.lattice().queue(),
                         {.key = {.name = "complexAxpyNorm2", .aux = precisionName<Real>},
                          .updates = {y.owned()},
                          .flopsEach = 12,
                          .bytesEach = 6 * sizeof(Real),
                          .repeatable = true},
                         y.ownedSize(), AxpyNorm2<Real>{{x.view().data, y.view().data}, coefficientOf<Real>(a)},
                         y.lattice().overRanks());
}

template <class Real>
std::complex<double> axpyDot(std::complex<double> a, const Spinor<Real>& x, Spinor<Real>& y, const Spinor<Real>& z) {
  const auto [re, im] = transformReduce(
      y.lattice().queue(),
      {.key = {.name = "complexAxpyDot", .aux = precisionName<Real>},
       .updates = {y.owned()},
       .flopsEach = 16,
       .bytesEach = 8 * sizeof(Real),
       .repeatable = true},
      y.ownedSize(), AxpyDot<Real>{{x.view().data, y.view().data}, z.view().data, coefficientOf<Real>(a)},
      y.lattice().overRanks());
  return {re, im};
}

void gamma5(const Spinor<double>& x, Spinor<double>& y) {
  Lattice& lattice = y.lattice();
  forEach(lattice.queue(), {.key = lattice.key("gamma5"), .updates = {y.owned()}, .bytesEach = 48 * sizeof(double)},
          lattice.geometry().owned(), Gamma5{x.view(), y.view()});
}

void addDensities(const Spinor<double>& x, double* densities) {
  Lattice& lattice = x.lattice();
  const Site sites = lattice.geometry().owned();
  forEach(lattice.queue(),
          {.key = lattice.key("addDensities"),
           .updates = {{densities, sites}},
           .flopsEach = 48,
           .bytesEach = 26 * sizeof(double)},
          sites, AddDensities{x.view(), densities});
}

template void axpby(std::complex<double>, const Spinor<double>&, std::complex<double>, Spinor<double>&);
template void axpby(std::complex<double>, const Spinor<float>&, std::complex<double>, Spinor<float>&);
template double axpyNorm2(std::complex<double>, const Spinor<double>&, Spinor<double>&);
template double axpyNorm2(std::complex<double>, const Spinor<float>&, Spinor<float>&);
template std::complex<double> axpyDot(std::complex<double>, const Spinor<double>&, Spinor<double>&,
                                      const Spinor<double>&);
template std::complex<double> axpyDot(std::complex<double>, const Spinor<float>&, Spinor<float>&, const Spinor<float>&);

}  // namespace reprotune::lattice
