// Asking about datatypes, and counting and packing with them.

#include <algorithm>
#include <climits>

#include "app_api/mpi/objects/call.hpp"

namespace rondo::mpi {
namespace {

const Layout& layout_of(MPI_Datatype type) { return *get(type).layout; }
int int_or_undefined(std::optional<std::size_t> count) {
  return count && *count <= INT_MAX ? static_cast<int>(*count) : MPI_UNDEFINED;
}

template <class Integer>
void copy_bounds(Layout::Bounds bounds, Integer& lower, Integer& extent) {
  lower = bounds.lower;
  extent = bounds.extent();
}

/// Moves `position` past so many bytes of a packed buffer, and returns where they begin.
std::size_t advance(int& position, std::size_t bytes, int size) {
  if (position < 0 || position + bytes > checked_count(size)) {
    refuse(MPI_ERR_TRUNCATE, "{} bytes from position {} pass the end of a packed buffer of {}", bytes, position, size);
  }
  return std::exchange(position, position + bytes);
}

MPI_Datatype type_of_size(int kind, int size) {
  const std::map<int, std::vector<MPI_Datatype>> kinds{
      {MPI_TYPECLASS_INTEGER, {MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8}},
      {MPI_TYPECLASS_REAL, {MPI_REAL4, MPI_REAL8, MPI_LONG_DOUBLE}},
      {MPI_TYPECLASS_COMPLEX, {MPI_COMPLEX8, MPI_COMPLEX16, MPI_C_LONG_DOUBLE_COMPLEX}}};
  if (!kinds.contains(kind)) refuse(MPI_ERR_ARG, "{} is not a class of datatypes", kind);
  for (MPI_Datatype type : kinds.at(kind)) {
    if (std::cmp_equal(layout_of(type).size(), size)) return type;
  }
  refuse(MPI_ERR_ARG, "no datatype of this class has {} bytes", size);
}

}  // namespace

extern "C" {

int MPI_Type_size(MPI_Datatype type, int* size) {
  return call([&] {
    require_pointer(size, "size");
    *size = int_or_undefined(layout_of(type).size());
  });
}

int MPI_Type_size_x(MPI_Datatype type, MPI_Count* size) {
  return call([&] {
    require_pointer(size, "size");
    *size = layout_of(type).size();
  });
}

int MPI_Type_get_extent(MPI_Datatype type, MPI_Aint* lower, MPI_Aint* extent) {
  return call([&] {
    require_pointer(lower, "lb");
    require_pointer(extent, "extent");
    copy_bounds(layout_of(type).bounds(), *lower, *extent);
  });
}

int MPI_Type_get_true_extent(MPI_Datatype type, MPI_Aint* lower, MPI_Aint* extent) {
  return call([&] {
    require_pointer(lower, "true_lb");
    require_pointer(extent, "true_extent");
    copy_bounds(layout_of(type).true_bounds(), *lower, *extent);
  });
}

int MPI_Type_get_extent_x(MPI_Datatype type, MPI_Count* lower, MPI_Count* extent) {
  return call([&] {
    require_pointer(lower, "lb");
    require_pointer(extent, "extent");
    copy_bounds(layout_of(type).bounds(), *lower, *extent);
  });
}

int MPI_Type_get_true_extent_x(MPI_Datatype type, MPI_Count* lower, MPI_Count* extent) {
  return call([&] {
    require_pointer(lower, "true_lb");
    require_pointer(extent, "true_extent");
    copy_bounds(layout_of(type).true_bounds(), *lower, *extent);
  });
}

int MPI_Type_match_size(int kind, int size, MPI_Datatype* type) {
  return call([&] {
    require_pointer(type, "datatype");
    *type = type_of_size(kind, size);
  });
}

int MPI_Type_extent(MPI_Datatype type, MPI_Aint* extent) {
  return call([&] {
    require_pointer(extent, "extent");
    *extent = layout_of(type).extent();
  });
}

int MPI_Type_lb(MPI_Datatype type, MPI_Aint* lower) {
  return call([&] {
    require_pointer(lower, "lb");
    *lower = layout_of(type).bounds().lower;
  });
}

int MPI_Type_ub(MPI_Datatype type, MPI_Aint* upper) {
  return call([&] {
    require_pointer(upper, "ub");
    *upper = layout_of(type).bounds().upper;
  });
}

int MPI_Type_set_name(MPI_Datatype type, const char* name) {
  return call([&] {
    require_pointer(name, "type_name");
    get(type).name = name;
  });
}

int MPI_Type_get_name(MPI_Datatype type, char* name, int* length) {
  return call([&] {
    require_pointer(name, "type_name");
    require_pointer(length, "resultlen");
    *length = copy_text(get(type).name, name, MPI_MAX_OBJECT_NAME);
  });
}

int MPI_Type_get_envelope(MPI_Datatype type, int* integers, int* addresses, int* types, int* combiner) {
  return call([&] {
    require_pointer(integers, "num_integers");
    require_pointer(addresses, "num_addresses");
    require_pointer(types, "num_datatypes");
    require_pointer(combiner, "combiner");
    const Datatype::Contents& contents = *get(type).contents;
    *integers = contents.integers.size();
    *addresses = contents.addresses.size();
    *types = contents.types.size();
    *combiner = contents.combiner;
  });
}

int MPI_Type_get_contents(MPI_Datatype type, int integer_room, int address_room, int type_room, int* integers,
                          MPI_Aint* addresses, MPI_Datatype* types) {
  return call([&] {
    const Datatype::Contents& contents = *get(type).contents;
    if (contents.combiner == MPI_COMBINER_NAMED) refuse(MPI_ERR_TYPE, "a predefined datatype has no contents");
    if (integer_room < std::ssize(contents.integers) || address_room < std::ssize(contents.addresses) ||
        type_room < std::ssize(contents.types)) {
      refuse(MPI_ERR_ARG, "the arrays are shorter than MPI_Type_get_envelope says");
    }
    require_array(integers, std::ssize(contents.integers), "array_of_integers");
    require_array(addresses, std::ssize(contents.addresses), "array_of_addresses");
    require_array(types, std::ssize(contents.types), "array_of_datatypes");
    std::ranges::copy(contents.integers, integers);
    std::ranges::copy(contents.addresses, addresses);
    std::ranges::transform(contents.types, types, [](const Datatype& part) {
      return part.constant != MPI_DATATYPE_NULL ? part.constant : session().types.add(part);
    });
  });
}

int MPI_Get_address(const void* pointer, MPI_Aint* address) {
  return call([&] {
    require_pointer(address, "address");
    *address = address_of(pointer);
  });
}

MPI_Aint MPI_Aint_add(MPI_Aint base, MPI_Aint offset) { return base + offset; }
MPI_Aint MPI_Aint_diff(MPI_Aint to, MPI_Aint from) { return to - from; }

int MPI_Get_count(const MPI_Status* status, MPI_Datatype type, int* count) {
  return call([&] {
    require_pointer(status, "status");
    require_pointer(count, "count");
    const std::size_t size = std::max<std::size_t>(layout_of(type).size(), 1);
    *count = status->rondo_bytes % size == 0 ? int_or_undefined(status->rondo_bytes / size) : MPI_UNDEFINED;
  });
}

int MPI_Get_elements(const MPI_Status* status, MPI_Datatype type, int* count) {
  return call([&] {
    require_pointer(status, "status");
    require_pointer(count, "count");
    *count = int_or_undefined(layout_of(type).elements_in(status->rondo_bytes));
  });
}

int MPI_Get_elements_x(const MPI_Status* status, MPI_Datatype type, MPI_Count* count) {
  return call([&] {
    require_pointer(status, "status");
    require_pointer(count, "count");
    const std::optional<std::size_t> elements = layout_of(type).elements_in(status->rondo_bytes);
    *count = elements ? static_cast<MPI_Count>(*elements) : MPI_UNDEFINED;
  });
}

int MPI_Status_set_elements(MPI_Status* status, MPI_Datatype type, int count) {
  return call([&] {
    require_pointer(status, "status");
    status->rondo_bytes = layout_of(type).bytes_in(checked_count(count));
  });
}

int MPI_Status_set_elements_x(MPI_Status* status, MPI_Datatype type, MPI_Count count) {
  return call([&] {
    require_pointer(status, "status");
    status->rondo_bytes = layout_of(type).bytes_in(checked_count(count));
  });
}

int MPI_Pack(const void* buffer, int count, MPI_Datatype type, void* packed, int size, int* position, MPI_Comm comm) {
  return call(comm, [&] {
    require_pointer(position, "position");
    require_buffer(buffer, count, layout_of(type));
    require_array(packed, size, "outbuf");
    const std::size_t start = advance(*position, checked_count(count) * layout_of(type).size(), size);
    layout_of(type).pack(address_of(buffer), count, static_cast<std::byte*>(packed) + start);
  });
}

int MPI_Unpack(const void* packed, int size, int* position, void* buffer, int count, MPI_Datatype type, MPI_Comm comm) {
  return call(comm, [&] {
    require_pointer(position, "position");
    require_buffer(buffer, count, layout_of(type));
    require_array(packed, size, "inbuf");
    const std::size_t bytes = checked_count(count) * layout_of(type).size();
    layout_of(type).unpack({static_cast<const std::byte*>(packed) + advance(*position, bytes, size), bytes},
                           address_of(buffer));
  });
}

int MPI_Pack_size(int count, MPI_Datatype type, MPI_Comm comm, int* size) {
  return call(comm, [&] {
    require_pointer(size, "size");
    *size = int_or_undefined(checked_count(count) * layout_of(type).size());
  });
}

}  // extern "C"
}  // namespace rondo::mpi
