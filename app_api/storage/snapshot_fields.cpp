#include <algorithm>

#include "app_api/storage/finite_check.hpp"
#include "app_api/storage/gather_to_writer.hpp"
#include "app_api/storage/snapshot_writer.hpp"

namespace rondo {
namespace {

/// The nodes that a snapshot keeps of a grid, numbered without gaps, along the axes that it shows.
class KeptNodes {
 public:
  KeptNodes(const Geometry& geometry, Index3 stride) : geometry_(geometry), stride_(stride) {
    for (const int axis : {2, 1, 0}) {
      if (geometry.resolved(axis) || (axis == 0 && axes_.empty())) axes_.push_back(axis);
    }
  }

  /// Returns the kept nodes among these.
  Box within(Box nodes) const {
    for (int axis = 0; axis < 3; ++axis) {
      for (int* end : {&nodes.lo[axis], &nodes.hi[axis]}) *end = *end / stride_[axis] + (*end % stride_[axis] != 0);
    }
    return nodes;
  }
  Index3 node_of(Index3 kept) const { return {kept.x * stride_.x, kept.y * stride_.y, kept.z * stride_.z}; }

  storage::Extents shape(Index3 index) const {
    return along_axes([&](int axis) { return static_cast<std::uint64_t>(index[axis]); });
  }
  storage::Extents shape() const { return shape(within({{}, geometry_.nodes()}).hi); }

  void describe_mesh(const storage::Hdf5Object& mesh, const FieldLabel& label) const {
    describe_record(mesh, label.unit, label.time_offset);
    mesh.set("geometry", "cartesian");
    mesh.set("dataOrder", "C");
    mesh.set("axisLabels", along_axes([](int axis) { return std::string(1, "xyz"[axis]); }));
    mesh.set("gridSpacing", along_axes([&](int axis) { return geometry_.spacing()[axis] * stride_[axis]; }));
    mesh.set("gridGlobalOffset", along_axes([&](int axis) { return geometry_.lo()[axis]; }));
    mesh.set("gridUnitSI", 1.0);
  }

  void describe_component(const storage::Hdf5Object& dataset, Centring centring, int component) const {
    dataset.set("unitSI", 1.0);
    dataset.set("position", along_axes([&](int axis) {
                  return is_staggered(centring, component, axis) ? 0.5 / stride_[axis] : 0.0;
                }));
  }

 private:
  template <class Value>
  std::vector<std::invoke_result_t<Value, int>> along_axes(const Value& value_along) const {
    std::vector<std::invoke_result_t<Value, int>> values(axes_.size());
    std::ranges::transform(axes_, values.begin(), value_along);
    return values;
  }

  Geometry geometry_;
  Index3 stride_;
  /// The slowest axis comes first.
  std::vector<int> axes_;
};

}  // namespace

template <class Real>
void Snapshot::Writer::add_field(const std::string& name, const FieldLabel& label, const Grid& grid,
                                 const detail::PatchOf<Real>& patch) {
  if (!selection_.fields.selects(name)) return;
  if (!consequence_.empty()) storage::require_finite(name, grid, patch, consequence_);
  storage::require_whole_world(grid, world_, name);
  const KeptNodes kept_nodes(grid.geometry(), selection_.field_stride);

  std::vector<storage::Hdf5Object> components;
  using Suffixes = std::vector<std::string>;
  for (const std::string& suffix : patch.width == 2 ? Suffixes{"_re", "_im"} : Suffixes{""}) {
    const std::string record = mesh_names_.add(name, suffix);
    const storage::Hdf5Object mesh =
        patch.width == 3 ? meshes_.add_group(record) : meshes_.add_dataset<Real>(record, kept_nodes.shape());
    kept_nodes.describe_mesh(mesh, label);
    storage::note_original_name(mesh, record, name + suffix);
    if (patch.width == 3) {
      for (const char* axis : {"x", "y", "z"}) components.push_back(mesh.add_dataset<Real>(axis, kept_nodes.shape()));
    } else {
      components.push_back(mesh);
    }
  }
  if (is_dry_run_) return;
  for (int i = 0; i < patch.width; ++i) kept_nodes.describe_component(components[i], label.centring, i);

  std::vector<Real> column;
  storage::gather_slabs<Real>(
      grid, name, patch, {{}, grid.geometry().nodes()}, [&](const Box& slab, const Real* values) {
        const Box kept = kept_nodes.within(slab);
        for (int i = 0; i < patch.width; ++i) {
          column.clear();
          for (std::int64_t n = 0; n < kept.size(); ++n)
            column.push_back(values[slab.offset(kept_nodes.node_of(kept.at(n))) * patch.width + i]);
          components[i].write(kept_nodes.shape(kept.lo), kept_nodes.shape(kept.hi - kept.lo), column.data());
        }
      });
}

template void Snapshot::Writer::add_field(const std::string&, const FieldLabel&, const Grid&,
                                          const detail::PatchOf<float>&);
template void Snapshot::Writer::add_field(const std::string&, const FieldLabel&, const Grid&,
                                          const detail::PatchOf<double>&);

template <class Real>
void detail::AnyField<Real>::store_in(Snapshot& snapshot, const FieldLabel& label) const {
  FieldLabel shown = label;
  shown.centring = stated_or(label.centring, centring());
  Snapshot::Writer::of(snapshot).add_field(label.name.empty() ? name() : label.name, shown, grid(), patch());
}

template void detail::AnyField<float>::store_in(Snapshot&, const FieldLabel&) const;
template void detail::AnyField<double>::store_in(Snapshot&, const FieldLabel&) const;

}  // namespace rondo
