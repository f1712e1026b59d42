#pragma once

#include <array>
#include <cstddef>

#include <reprotune/array.hpp>

#include "lattice/fields/lattice.hpp"
#include "lattice/fields/view.hpp"

namespace reprotune::lattice {

template <class Real>
constexpr const char* precisionName = sizeof(Real) == 8 ? "f64" : "f32";

/// Complex numbers at each site, in the device's memory. They start as zeros, and the padding stays zero.
template <class Real>
class Field {
 public:
  /// On all sites.
  Field(Lattice& lattice, int components) : Field(lattice, components, lattice.geometry().halves()) {}
  /// With one half, it is on the sites of either parity.
  Field(Lattice& lattice, int components, int halves)
      : lattice_(&lattice),
        components_(components),
        halves_(halves),
        numbers_(lattice.queue().backend(), halfSize() * halves) {
    clear();
  }

  Lattice& lattice() const { return *lattice_; }
  int components() const { return components_; }
  int halves() const { return halves_; }

  /// From the start of a half.
  Out<Real> view(int half = 0) { return {numbers_.data() + half * halfSize(), components_}; }
  In<Real> view(int half = 0) const { return {numbers_.data() + half * halfSize(), components_}; }

  /// All that is stored, with ghosts and padding.
  Array<Complex<Real>>& numbers() { return numbers_; }
  const Array<Complex<Real>>& numbers() const { return numbers_; }
  /// The same, as twice as many reals.
  Real* reals() { return &numbers_.data()->re; }
  const Real* reals() const { return &numbers_.data()->re; }

  /// How many numbers the owned sites of one half take, with their padding.
  std::size_t ownedSize() const { return std::size_t{lattice_->geometry().padded()} * components_; }
  /// What a kernel over the owned sites changes.
  Buffer owned() { return Buffer::strided(numbers_.data(), ownedSize(), halves_, halfSize()); }

  void clear() { lattice_->queue().backend().fill({numbers_.data(), numbers_.size()}, 0, lattice_->queue().stream()); }
  void copyFrom(const Field& other) {
    Queue& queue = lattice_->queue();
    queue.backend().copy(numbers_.data(), other.numbers_.data(), numbers_.size() * sizeof(Complex<Real>),
                         queue.stream());
  }

  /// A collective, for a field on all sites.
  void refreshGhosts() {
    for (int half = 0; half < halves_; ++half) {
      lattice_->exchange(view(half).data, components_, static_cast<Parity>(half), Reach::edges);
    }
  }

 private:
  std::size_t halfSize() const { return std::size_t{lattice_->geometry().stride()} * components_; }

  Lattice* lattice_;
  int components_;
  int halves_;
  Array<Complex<Real>> numbers_;
};

/// A 3 by 3 matrix on each link: the gauge field, or its momenta.
struct LinkField : Field<double> {
  explicit LinkField(Lattice& lattice) : Field(lattice, 4 * 9) {}
};

/// Four spins of three colours, on the sites of one parity.
template <class Real>
struct Spinor : Field<Real> {
  explicit Spinor(Lattice& lattice) : Field<Real>(lattice, 4 * 3, 1) {}

  /// A collective. The field does not know which parity it is on.
  void refreshFaces(Parity parity) { this->lattice().exchange(this->view().data, 4 * 3, parity, Reach::faces); }
};

/// The even sites, and the odd.
using FullSpinor = std::array<Spinor<double>, 2>;

inline FullSpinor makeFullSpinor(Lattice& lattice) { return {Spinor<double>(lattice), Spinor<double>(lattice)}; }

}  // namespace reprotune::lattice
