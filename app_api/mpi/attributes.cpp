// Values that a program attaches to communicators.

#include <algorithm>
#include <climits>

#include "app_api/mpi/call.hpp"

namespace rondo::mpi {
namespace {

AttributeKey key_at(int key) {
  if (key <= MPI_APPNUM || key >= std::ssize(session().keys))
    refuse(MPI_ERR_KEYVAL, "{} is not a key that the program made", key);
  return session().keys[key];
}

/// Null for those that Rondo does not set.
const int* predefined_value(int key) {
  static constexpr int highest_tag = INT_MAX;
  static constexpr int host = MPI_PROC_NULL;
  static constexpr int rank_with_io = MPI_ANY_SOURCE;
  static constexpr int clocks_agree = 0;
  switch (key) {
    case MPI_TAG_UB: return &highest_tag;
    case MPI_HOST: return &host;
    case MPI_IO: return &rank_with_io;
    case MPI_WTIME_IS_GLOBAL: return &clocks_agree;
    default: return nullptr;
  }
}

void delete_attribute(MPI_Comm comm, int key) {
  const AttributeKey callbacks = key_at(key);
  std::vector<Attribute>& attributes = get(comm).attributes;
  const auto found = std::ranges::find(attributes, key, &Attribute::key);
  if (found == attributes.end()) return;
  const int code =
      callbacks.remove == nullptr ? MPI_SUCCESS : callbacks.remove(comm, key, found->value, callbacks.state);
  if (code != MPI_SUCCESS) refuse(code, "the program's function to delete attribute {} returned {}", key, code);
  // That function may have deleted others.
  std::erase_if(attributes, [&](const Attribute& attribute) { return attribute.key == key; });
}

}  // namespace

void copy_attributes(MPI_Comm from, MPI_Comm to) {
  for (const Attribute& attribute : std::vector(get(from).attributes)) {
    const AttributeKey callbacks = key_at(attribute.key);
    if (callbacks.copy == nullptr) continue;
    void* copy = nullptr;
    int copied = 0;
    const int code =
        callbacks.copy(from, attribute.key, callbacks.state, attribute.value, static_cast<void*>(&copy), &copied);
    if (code != MPI_SUCCESS)
      refuse(code, "the program's function to copy attribute {} returned {}", attribute.key, code);
    if (copied != 0) get(to).attributes.push_back({attribute.key, copy});
  }
}

void delete_attributes(MPI_Comm comm) {
  while (!get(comm).attributes.empty()) delete_attribute(comm, get(comm).attributes.back().key);
}

extern "C" {

int MPI_Comm_create_keyval(MPI_Comm_copy_attr_function* copy, MPI_Comm_delete_attr_function* remove, int* key,
                           void* state) {
  return call([&] {
    *key = session().keys.size();
    session().keys.push_back({copy, remove, state});
  });
}

int MPI_Comm_free_keyval(int* key) {
  return call([&] { key_at(std::exchange(*key, MPI_KEYVAL_INVALID)); });
}

int MPI_Comm_set_attr(MPI_Comm comm, int key, void* value) {
  return call(comm, [&] {
    delete_attribute(comm, key);
    get(comm).attributes.push_back({key, value});
  });
}

int MPI_Comm_get_attr(MPI_Comm comm, int key, void* value, int* found) {
  return call(comm, [&] {
    const std::vector<Attribute>& attributes = get(comm).attributes;
    if (key >= MPI_TAG_UB && key <= MPI_APPNUM) {
      *found = predefined_value(key) != nullptr;
      if (*found) *static_cast<const int**>(value) = predefined_value(key);
      return;
    }
    key_at(key);
    const auto attribute = std::ranges::find(attributes, key, &Attribute::key);
    *found = attribute != attributes.end();
    if (*found) *static_cast<void**>(value) = attribute->value;
  });
}

int MPI_Comm_delete_attr(MPI_Comm comm, int key) {
  return call(comm, [&] { delete_attribute(comm, key); });
}

int MPI_COMM_DUP_FN(MPI_Comm, int, void*, void* value, void* copy, int* copied) {
  *static_cast<void**>(copy) = value;
  *copied = 1;
  return MPI_SUCCESS;
}

}  // extern "C"
}  // namespace rondo::mpi
