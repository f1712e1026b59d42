#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "tune/model/device_space.hpp"

namespace reprotune::detail {

/// The candidates that a search may try, as points in a product of axes that is never listed in full.
class OfferedSpace {
 public:
  /// An index into each axis. All zeros is the default.
  using Point = std::vector<std::size_t>;
  /// The knobs follow by name.
  enum Axis : std::size_t { blockAxis, gridAxis, sharedAxis, firstKnobAxis };

  /// `space` must outlive it.
  explicit OfferedSpace(const DeviceSpace& space);

  /// Offers no block but the default's, unless the kernel's author listed them. Returns whether it dropped any.
  bool keepToDefaultBlock();
  /// Offers none of these, unless it is the default, which the others are compared with.
  void leaveOut(std::vector<Candidate> candidates) { leftOut_ = std::move(candidates); }
  bool isLeftOut(const Candidate& candidate) const;

  /// A derived quantity has one value.
  std::vector<std::size_t> axisSizes() const;
  /// Numbers that describe a value, for judging which are alike: x, y and z of a size, or a knob's number. A word has
  /// none.
  std::vector<double> coordinates(std::size_t axis, std::size_t index) const;
  /// Where the user has listed whole candidates: their points, the default's first. No other may be used then.
  const std::vector<Point>& listed() const { return listed_; }

  /// Nothing where the point is ruled out or not worth trying, or where it would repeat another point's candidate.
  std::optional<Candidate> at(const Point& point) const;
  /// The point with the values closest to a candidate's, which may come from another size of the kernel.
  Point nearest(const Candidate& candidate) const;

 private:
  struct KnobAxis {
    std::string name;
    std::vector<std::optional<KnobValue>> values;  ///< A listed candidate may lack a knob that others have.
  };

  void takeAxesFrom(const CandidateList& list);
  void offerFreeGrids();

  const DeviceSpace& space_;
  const SpaceValues& values_;
  std::vector<Dim3> blocks_, grids_;
  std::vector<std::size_t> sharedBytes_;
  std::vector<KnobAxis> knobs_;
  std::vector<Point> listed_;
  std::vector<Candidate> leftOut_;
};

}  // namespace reprotune::detail
