#include "lattice/fields/transfer.hpp"

namespace reprotune::lattice {
namespace {

/// Calls `visit(stored, index)` for each number of `stored`, a host copy of one of `parts` fields that together cover
/// the lattice. `index` is the number's place in a `HostField`.
template <class Visit>
void forEachNumber(const Field<double>& field, std::size_t part, HostField& stored, const Visit& visit) {
  const Geometry& geometry = field.lattice().geometry();
  const Site sites = field.halves() * geometry.stride();
  const Out<double> view{stored.data(), field.components()};
  std::size_t index = 0;
  geometry.forEachSite([&](Site site, const Coordinates& /*point*/) {
    if (site / sites == part) {
      for (int c = 0; c < view.components; ++c) visit(view.at(site % sites)[c], index + c);
    }
    index += view.components;
  });
}

}  // namespace

HostField download(std::span<const Field<double>* const> parts) {
  const Lattice& lattice = parts[0]->lattice();
  HostField values(lattice.volume() * parts[0]->components());
  for (std::size_t part = 0; part < parts.size(); ++part) {
    HostField stored = parts[part]->numbers().download(lattice.queue().stream());
    forEachNumber(*parts[part], part, stored, [&](Complex<double> number, std::size_t i) { values[i] = number; });
  }
  return values;
}

void upload(const HostField& values, std::span<Field<double>* const> parts) {
  for (std::size_t part = 0; part < parts.size(); ++part) {
    HostField stored(parts[part]->numbers().size());
    forEachNumber(*parts[part], part, stored, [&](Complex<double>& number, std::size_t i) { number = values[i]; });
    parts[part]->numbers().upload(stored, parts[part]->lattice().queue().stream());
  }
}

Digest digestOf(const Lattice& lattice, const HostField& values, std::uint64_t number) {
  const Box& box = lattice.geometry().box();
  const Box& whole = lattice.geometry().whole();
  const std::size_t components = values.size() / box.volume();
  Digest digest;
  for (std::size_t row = 0; row < box.volume(); row += box.extents[0]) {
    digest.add(std::span(values).subspan(row * components, box.extents[0] * components),
               (number * whole.volume() + whole.indexOf(box.pointAt(row))) * components);
  }
  return {static_cast<std::uint64_t>(lattice.ranks().sum(static_cast<std::int64_t>(digest.value)))};
}

}  // namespace reprotune::lattice
