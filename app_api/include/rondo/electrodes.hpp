#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include <rondo/field.hpp>

namespace rondo {

/// A conductor inside the domain.
struct ElectrodeSpec {
  std::string name;
  /// This is above 0 at the nodes that belong to it. It is evaluated at time 0 only.
  Profile inside;
  /// The potential is in V.
  Profile potential{};
};

namespace detail {

/// Nodes of one electrode that follow one another in an array over the whole domain.
struct ElectrodeRun {
  std::int64_t first;
  std::int64_t end;
  int electrode;
};

struct ElectrodeMarks {
  /// Each stored node holds one more than the number of its electrode, or 0.
  FieldView<const float> nodes{};
  Vec3 lo{};
  Vec3 inverse_spacing{};
  int count = 0;
  /// This points to host memory.
  const ElectrodeSpec* specs = nullptr;
  /// These cover the whole domain, in rising order, since a particle's path may leave the stored nodes in one step.
  const ElectrodeRun* runs = nullptr;
  std::int64_t run_count = 0;
  Box domain{};
};

}  // namespace detail

/// What a kernel captures to find electrodes. It lasts until the grid moves, and by default finds none.
class ElectrodeView {
 public:
  ElectrodeView() = default;
  explicit ElectrodeView(const detail::ElectrodeMarks& marks) : marks_(marks) {}

  KOKKOS_FUNCTION int count() const { return marks_.count; }

  /// Returns the number of the electrode that holds a node, or -1.
  KOKKOS_FUNCTION int at_node(Index3 node) const {
    return marks_.nodes.box.contains(node) ? static_cast<int>(marks_.nodes(node)) - 1 : -1;
  }

  /// Does what `at_node` does for any node of the domain, whichever rank has it.
  KOKKOS_FUNCTION int at_any_node(Index3 node) const {
    if (marks_.nodes.box.contains(node)) return at_node(node);
    const std::int64_t place = marks_.domain.offset(node);
    std::int64_t lo = 0;
    for (std::int64_t hi = marks_.run_count; lo < hi;) {
      if (const std::int64_t middle = (lo + hi) / 2; marks_.runs[middle].end <= place) {
        lo = middle + 1;
      } else {
        hi = middle;
      }
    }
    return lo < marks_.run_count && marks_.runs[lo].first <= place ? marks_.runs[lo].electrode : -1;
  }

  /// Does what `at_node` does for the node nearest to a point, which must lie in this rank's cells.
  KOKKOS_FUNCTION int at(Vec3 point) const { return at_node(nearest_node(point)); }

  KOKKOS_FUNCTION Index3 nearest_node(Vec3 point) const {
    Index3 node;
    for (int axis = 0; axis < 3; ++axis) {
      const double place = (point[axis] - marks_.lo[axis]) * marks_.inverse_spacing[axis];
      node[axis] = fabs(place) < 1e9 ? static_cast<int>(floor(place + 0.5)) : -1;
    }
    return node;
  }

  const detail::ElectrodeMarks& marks() const { return marks_; }

 private:
  detail::ElectrodeMarks marks_;
};

/// The nodes that a list of electrodes takes up on a grid. Where two overlap, the later one has the node. A sheet that
/// passes between two nodes takes the nearer one, so that it has no holes.
class Electrodes {
 public:
  /// Throws an `InputError` if one of them is left with no node. Collective.
  Electrodes(const Grid& grid, std::vector<ElectrodeSpec> specs);

  std::span<const ElectrodeSpec> specs() const { return specs_; }
  ElectrodeView view() const;

 private:
  std::vector<ElectrodeSpec> specs_;
  /// There is no field of marks if there are no electrodes.
  std::optional<Field<float>> marks_;
  Storage<detail::ElectrodeRun> runs_;
};

}  // namespace rondo
