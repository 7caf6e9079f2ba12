// Values that a program attaches to communicators and datatypes.

#include "app_api/mpi/objects/attributes.hpp"

#include <algorithm>

#include "app_api/mpi/objects/call.hpp"

namespace rondo::mpi {
namespace {

template <class Handle>
AttributeCallbacks<Handle> keeper_of(int key) {
  const std::vector<AttributeKey>& keys = session().keys;
  const auto* keeper =
      key >= 0 && key < std::ssize(keys) ? std::get_if<AttributeCallbacks<Handle>>(&keys[key]) : nullptr;
  if (keeper == nullptr) refuse(MPI_ERR_KEYVAL, "{} is not a key that the program made for this kind of object", key);
  return *keeper;
}

int add_key(AttributeKey key) {
  session().keys.push_back(key);
  return std::ssize(session().keys) - 1;
}

template <class Handle>
void delete_attribute(Handle handle, int key) {
  const AttributeCallbacks<Handle> keeper = keeper_of<Handle>(key);
  std::vector<Attribute>& attributes = get(handle).attributes;
  const auto found = std::ranges::find(attributes, key, &Attribute::key);
  if (found == attributes.end()) return;
  const int code = keeper.remove == nullptr ? MPI_SUCCESS : keeper.remove(handle, key, found->value, keeper.state);
  if (code != MPI_SUCCESS) refuse(code, "the program's function to delete attribute {} returned {}", key, code);
  // That function may have deleted others.
  std::erase_if(attributes, [&](const Attribute& attribute) { return attribute.key == key; });
}

template <class Handle>
void set_attribute(Handle handle, int key, void* value) {
  delete_attribute(handle, key);
  get(handle).attributes.push_back({key, value});
}

template <class Handle>
bool find_attribute(Handle handle, int key, void* value) {
  keeper_of<Handle>(key);
  const std::vector<Attribute>& attributes = get(handle).attributes;
  const auto found = std::ranges::find(attributes, key, &Attribute::key);
  if (found == attributes.end()) return false;
  *static_cast<void**>(value) = found->value;
  return true;
}

int copy_unchanged(void* value, void* copy, int* copied) {
  *static_cast<void**>(copy) = value;
  *copied = 1;
  return MPI_SUCCESS;
}

}  // namespace

template <class Handle>
void copy_attributes(Handle from, Handle to) {
  for (const auto& [key, value] : std::vector(get(from).attributes)) {
    const AttributeCallbacks<Handle> keeper = keeper_of<Handle>(key);
    if (keeper.copy == nullptr) continue;
    void* copy = nullptr;
    int copied = 0;
    const int code = keeper.copy(from, key, keeper.state, value, static_cast<void*>(&copy), &copied);
    if (code != MPI_SUCCESS) {
      delete_attributes(to);
      refuse(code, "the program's function to copy attribute {} returned {}", key, code);
    }
    if (copied != 0) get(to).attributes.push_back({key, copy});
  }
}
template void copy_attributes(MPI_Comm, MPI_Comm);
template void copy_attributes(MPI_Datatype, MPI_Datatype);

template <class Handle>
void delete_attributes(Handle handle) {
  while (!get(handle).attributes.empty()) delete_attribute(handle, get(handle).attributes.back().key);
}
template void delete_attributes(MPI_Comm);
template void delete_attributes(MPI_Datatype);

extern "C" {

int MPI_Comm_create_keyval(MPI_Comm_copy_attr_function* copy, MPI_Comm_delete_attr_function* remove, int* key,
                           void* state) {
  return call([&] {
    require_pointer(key, "comm_keyval");
    *key = add_key(AttributeCallbacks<MPI_Comm>{copy, remove, state});
  });
}

int MPI_Comm_free_keyval(int* key) {
  return call([&] {
    require_pointer(key, "comm_keyval");
    keeper_of<MPI_Comm>(*key);
    *key = MPI_KEYVAL_INVALID;
  });
}

int MPI_Comm_set_attr(MPI_Comm comm, int key, void* value) {
  return call(comm, [&] { set_attribute(comm, key, value); });
}

int MPI_Comm_get_attr(MPI_Comm comm, int key, void* value, int* found) {
  return call(comm, [&] {
    require_pointer(value, "attribute_val");
    require_pointer(found, "flag");
    get(comm);
    const auto predefined = session().predefined_attributes.find(key);
    const bool is_predefined = predefined != session().predefined_attributes.end();
    if (is_predefined) *static_cast<int**>(value) = &predefined->second;
    *found = is_predefined || find_attribute(comm, key, value);
  });
}

int MPI_Comm_delete_attr(MPI_Comm comm, int key) {
  return call(comm, [&] { delete_attribute(comm, key); });
}

int MPI_COMM_DUP_FN(MPI_Comm, int, void*, void* value, void* copy, int* copied) {
  return copy_unchanged(value, copy, copied);
}

int MPI_Type_create_keyval(MPI_Type_copy_attr_function* copy, MPI_Type_delete_attr_function* remove, int* key,
                           void* state) {
  return call([&] {
    require_pointer(key, "type_keyval");
    *key = add_key(AttributeCallbacks<MPI_Datatype>{copy, remove, state});
  });
}

int MPI_Type_free_keyval(int* key) {
  return call([&] {
    require_pointer(key, "type_keyval");
    keeper_of<MPI_Datatype>(*key);
    *key = MPI_KEYVAL_INVALID;
  });
}

int MPI_Type_set_attr(MPI_Datatype type, int key, void* value) {
  return call([&] { set_attribute(type, key, value); });
}

int MPI_Type_get_attr(MPI_Datatype type, int key, void* value, int* found) {
  return call([&] {
    require_pointer(value, "attribute_val");
    require_pointer(found, "flag");
    *found = find_attribute(type, key, value);
  });
}

int MPI_Type_delete_attr(MPI_Datatype type, int key) {
  return call([&] { delete_attribute(type, key); });
}

int MPI_TYPE_DUP_FN(MPI_Datatype, int, void*, void* value, void* copy, int* copied) {
  return copy_unchanged(value, copy, copied);
}

}  // extern "C"
}  // namespace rondo::mpi
