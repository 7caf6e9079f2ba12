// Making datatypes.

#include <algorithm>

#include "app_api/mpi/objects/attribute_functions.hpp"
#include "app_api/mpi/objects/call.hpp"

namespace rondo::mpi {
namespace {

using Part = Layout::Part;

/// Notes the arguments of a constructor, and gives its result a handle.
class TypeBuilder {
 public:
  explicit TypeBuilder(int combiner) : contents_{combiner} {}

  TypeBuilder& integers(std::initializer_list<int> values) { return integers(values.begin(), values.size()); }
  TypeBuilder& integers(const int* values, int count) {
    std::copy_n(values, checked_count(count), std::back_inserter(contents_.integers));
    return *this;
  }
  TypeBuilder& addresses(const MPI_Aint* values, int count) {
    std::copy_n(values, checked_count(count), std::back_inserter(contents_.addresses));
    return *this;
  }

  MPI_Datatype finish(std::span<const MPI_Datatype> types, Layout layout) {
    for (MPI_Datatype type : types) contents_.types.emplace_back(get(type)).attributes.clear();
    return session().types.add({std::make_shared<Layout>(std::move(layout)), false,
                                std::make_shared<Datatype::Contents>(std::move(contents_))});
  }
  MPI_Datatype finish(MPI_Datatype type, Layout layout) { return finish({&type, 1}, std::move(layout)); }

 private:
  Datatype::Contents contents_;
};

MPI_Aint extent_of(MPI_Datatype type) { return get(type).layout->extent(); }
Part block_of(int length, MPI_Datatype type, MPI_Aint offset = 0) {
  return {get(type).layout, offset, checked_count(length)};
}

Layout strided(int count, int length, MPI_Aint stride, MPI_Datatype type) {
  return Layout({{std::make_shared<Layout>(std::vector{block_of(length, type)}), 0, checked_count(count), stride}});
}

template <class BlockAt>
Layout blocks(int count, BlockAt block_at) {
  std::vector<Part> parts;
  parts.reserve(checked_count(count));
  for (int i = 0; i < count; ++i) parts.push_back(block_at(i));
  return Layout(std::move(parts));
}

/// Returns the layout of part of an array. `held(axis)` gives the ranges of indices that belong to it along that axis.
template <class Held>
Layout section(int axes, const int* lengths, int order, MPI_Datatype type, Held held) {
  if (axes < 1) refuse(MPI_ERR_DIMS, "an array has at least 1 dimension, not {}", axes);
  if (order != MPI_ORDER_C && order != MPI_ORDER_FORTRAN) refuse(MPI_ERR_ARG, "{} is not an order of arrays", order);
  Layout::Shared inner = get(type).layout;
  for (int depth = 0; depth < axes; ++depth) {
    const int axis = order == MPI_ORDER_C ? axes - 1 - depth : depth;
    std::vector<Part> parts;
    for (const Block& range : held(axis))
      parts.push_back({inner, static_cast<MPI_Aint>(range.offset) * inner->extent(), range.count});
    const auto outer = std::make_shared<Layout>(std::move(parts));
    outer->fix_bounds(0, lengths[axis] * inner->extent());
    inner = outer;
  }
  return *inner;
}

/// Returns what process `place` of `processes` holds along one axis of a distributed array.
std::vector<Block> distribute(int length, int distribution, int argument, int place, int processes) {
  const bool by_default = argument == MPI_DISTRIBUTE_DFLT_DARG;
  int block = by_default ? 1 : argument;
  if (distribution == MPI_DISTRIBUTE_NONE) block = length;
  if (distribution == MPI_DISTRIBUTE_BLOCK && by_default) block = (length + processes - 1) / processes;
  if (block < 1) refuse(MPI_ERR_ARG, "a distribution cannot have blocks of {}", block);
  if (distribution == MPI_DISTRIBUTE_BLOCK && MPI_Aint{block} * processes < length) {
    refuse(MPI_ERR_ARG, "{} blocks of {} do not cover a dimension of {}", processes, block, length);
  }
  std::vector<Block> ranges;
  for (MPI_Aint first = MPI_Aint{place} * block; first < length; first += MPI_Aint{processes} * block) {
    ranges.push_back({checked_count(first), checked_count(std::min<MPI_Aint>(block, length - first))});
  }
  return ranges;
}

}  // namespace

extern "C" {

int MPI_Type_dup(MPI_Datatype type, MPI_Datatype* made) {
  return call([&] {
    require_pointer(made, "newtype");
    *made = TypeBuilder(MPI_COMBINER_DUP).finish(type, *get(type).layout);
    get(*made).committed = get(type).committed;
    finish_duplicate(session().types, type, *made);
  });
}

int MPI_Type_contiguous(int count, MPI_Datatype type, MPI_Datatype* made) {
  return call([&] {
    require_pointer(made, "newtype");
    *made = TypeBuilder(MPI_COMBINER_CONTIGUOUS).integers({count}).finish(type, Layout({block_of(count, type)}));
  });
}

int MPI_Type_vector(int count, int length, int stride, MPI_Datatype type, MPI_Datatype* made) {
  return call([&] {
    require_pointer(made, "newtype");
    *made = TypeBuilder(MPI_COMBINER_VECTOR)
                .integers({count, length, stride})
                .finish(type, strided(count, length, stride * extent_of(type), type));
  });
}

int MPI_Type_create_hvector(int count, int length, MPI_Aint stride, MPI_Datatype type, MPI_Datatype* made) {
  return call([&] {
    require_pointer(made, "newtype");
    *made = TypeBuilder(MPI_COMBINER_HVECTOR)
                .integers({count, length})
                .addresses(&stride, 1)
                .finish(type, strided(count, length, stride, type));
  });
}

int MPI_Type_indexed(int count, const int* lengths, const int* offsets, MPI_Datatype type, MPI_Datatype* made) {
  return call([&] {
    require_array(lengths, count, "array_of_blocklengths");
    require_array(offsets, count, "array_of_displacements");
    require_pointer(made, "newtype");
    Layout layout = blocks(count, [&](int i) { return block_of(lengths[i], type, offsets[i] * extent_of(type)); });
    *made = TypeBuilder(MPI_COMBINER_INDEXED)
                .integers({count})
                .integers(lengths, count)
                .integers(offsets, count)
                .finish(type, std::move(layout));
  });
}

int MPI_Type_create_hindexed(int count, const int* lengths, const MPI_Aint* offsets, MPI_Datatype type,
                             MPI_Datatype* made) {
  return call([&] {
    require_array(lengths, count, "array_of_blocklengths");
    require_array(offsets, count, "array_of_displacements");
    require_pointer(made, "newtype");
    Layout layout = blocks(count, [&](int i) { return block_of(lengths[i], type, offsets[i]); });
    *made = TypeBuilder(MPI_COMBINER_HINDEXED)
                .integers({count})
                .integers(lengths, count)
                .addresses(offsets, count)
                .finish(type, std::move(layout));
  });
}

int MPI_Type_create_indexed_block(int count, int length, const int* offsets, MPI_Datatype type, MPI_Datatype* made) {
  return call([&] {
    require_array(offsets, count, "array_of_displacements");
    require_pointer(made, "newtype");
    Layout layout = blocks(count, [&](int i) { return block_of(length, type, offsets[i] * extent_of(type)); });
    *made = TypeBuilder(MPI_COMBINER_INDEXED_BLOCK)
                .integers({count, length})
                .integers(offsets, count)
                .finish(type, std::move(layout));
  });
}

int MPI_Type_create_hindexed_block(int count, int length, const MPI_Aint* offsets, MPI_Datatype type,
                                   MPI_Datatype* made) {
  return call([&] {
    require_array(offsets, count, "array_of_displacements");
    require_pointer(made, "newtype");
    Layout layout = blocks(count, [&](int i) { return block_of(length, type, offsets[i]); });
    *made = TypeBuilder(MPI_COMBINER_HINDEXED_BLOCK)
                .integers({count, length})
                .addresses(offsets, count)
                .finish(type, std::move(layout));
  });
}

int MPI_Type_create_struct(int count, const int* lengths, const MPI_Aint* offsets, const MPI_Datatype* types,
                           MPI_Datatype* made) {
  return call([&] {
    require_array(lengths, count, "array_of_blocklengths");
    require_array(offsets, count, "array_of_displacements");
    require_array(types, count, "array_of_types");
    require_pointer(made, "newtype");
    Layout layout = blocks(count, [&](int i) { return block_of(lengths[i], types[i], offsets[i]); });
    layout.pad();
    *made = TypeBuilder(MPI_COMBINER_STRUCT)
                .integers({count})
                .integers(lengths, count)
                .addresses(offsets, count)
                .finish({types, types + count}, std::move(layout));
  });
}

int MPI_Type_create_subarray(int axes, const int* lengths, const int* counts, const int* starts, int order,
                             MPI_Datatype type, MPI_Datatype* made) {
  return call([&] {
    require_array(lengths, axes, "array_of_sizes");
    require_array(counts, axes, "array_of_subsizes");
    require_array(starts, axes, "array_of_starts");
    require_pointer(made, "newtype");
    Layout layout = section(axes, lengths, order, type, [&](int axis) {
      if (starts[axis] < 0 || counts[axis] < 0 || counts[axis] > lengths[axis] - starts[axis]) {
        refuse(MPI_ERR_ARG, "{} items from index {} do not lie within the {} of dimension {}", counts[axis],
               starts[axis], lengths[axis], axis);
      }
      return std::vector{Block{checked_count(starts[axis]), checked_count(counts[axis])}};
    });
    *made = TypeBuilder(MPI_COMBINER_SUBARRAY)
                .integers({axes})
                .integers(lengths, axes)
                .integers(counts, axes)
                .integers(starts, axes)
                .integers({order})
                .finish(type, std::move(layout));
  });
}

int MPI_Type_create_darray(int size, int rank, int axes, const int* lengths, const int* distributions,
                           const int* arguments, const int* processes, int order, MPI_Datatype type,
                           MPI_Datatype* made) {
  return call([&] {
    require_array(lengths, axes, "array_of_gsizes");
    require_array(distributions, axes, "array_of_distribs");
    require_array(arguments, axes, "array_of_dargs");
    require_array(processes, axes, "array_of_psizes");
    require_pointer(made, "newtype");
    std::vector<int> places(checked_count(axes));
    int rest = rank;
    for (int axis = axes - 1; axis >= 0; --axis) {
      if (processes[axis] < 1) refuse(MPI_ERR_ARG, "dimension {} has {} processes", axis, processes[axis]);
      places[axis] = rest % processes[axis];
      rest /= processes[axis];
    }
    if (rank < 0 || rest != 0) refuse(MPI_ERR_RANK, "rank {} is outside the grid of processes", rank);
    Layout layout = section(axes, lengths, order, type, [&](int axis) {
      return distribute(lengths[axis], distributions[axis], arguments[axis], places[axis], processes[axis]);
    });
    *made = TypeBuilder(MPI_COMBINER_DARRAY)
                .integers({size, rank, axes})
                .integers(lengths, axes)
                .integers(distributions, axes)
                .integers(arguments, axes)
                .integers(processes, axes)
                .integers({order})
                .finish(type, std::move(layout));
  });
}

int MPI_Type_create_resized(MPI_Datatype type, MPI_Aint lower, MPI_Aint extent, MPI_Datatype* made) {
  return call([&] {
    require_pointer(made, "newtype");
    Layout layout = *get(type).layout;
    layout.fix_bounds(lower, lower + extent);
    *made =
        TypeBuilder(MPI_COMBINER_RESIZED).addresses(&lower, 1).addresses(&extent, 1).finish(type, std::move(layout));
  });
}

int MPI_Type_commit(MPI_Datatype* type) {
  return call([&] {
    require_pointer(type, "datatype");
    get(*type).committed = true;
  });
}

int MPI_Type_free(MPI_Datatype* type) {
  return call([&] {
    require_pointer(type, "datatype");
    session().types.check_removable(*type);
    delete_attributes(*type);
    session().types.remove(*type);
  });
}

}  // extern "C"
}  // namespace rondo::mpi
