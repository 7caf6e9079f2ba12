#pragma once

#include <algorithm>

#include "app_api/mpi/objects/session.hpp"

// These set, find, copy and delete the attributes of a communicator or datatype, and call the program's functions.

namespace rondo::mpi {

template <class Handle>
AttributeCallbacks<Handle> callbacks_of(int key) {
  const std::vector<AttributeKey>& keys = session().keys;
  const auto* callbacks =
      key >= 0 && key < std::ssize(keys) ? std::get_if<AttributeCallbacks<Handle>>(&keys[key]) : nullptr;
  if (callbacks == nullptr)
    refuse(MPI_ERR_KEYVAL, "{} is not a key that the program made for this kind of object", key);
  return *callbacks;
}

template <class Handle>
void delete_attribute(Handle handle, int key) {
  const AttributeCallbacks<Handle> callbacks = callbacks_of<Handle>(key);
  std::vector<Attribute>& attributes = get(handle).attributes;
  const auto found = std::ranges::find(attributes, key, &Attribute::key);
  if (found == attributes.end()) return;
  const int code =
      callbacks.remove == nullptr ? MPI_SUCCESS : callbacks.remove(handle, key, found->value, callbacks.state);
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
  callbacks_of<Handle>(key);
  const std::vector<Attribute>& attributes = get(handle).attributes;
  const auto found = std::ranges::find(attributes, key, &Attribute::key);
  if (found == attributes.end()) return false;
  *static_cast<void**>(value) = found->value;
  return true;
}

template <class Handle>
void delete_attributes(Handle handle) {
  while (!get(handle).attributes.empty()) delete_attribute(handle, get(handle).attributes.back().key);
}

/// If one of the program's functions fails, the copies that were made are deleted again.
template <class Handle>
void copy_attributes(Handle from, Handle to) {
  for (const auto& [key, value] : std::vector(get(from).attributes)) {
    const AttributeCallbacks<Handle> callbacks = callbacks_of<Handle>(key);
    if (callbacks.copy == nullptr) continue;
    void* copy = nullptr;
    int copied = 0;
    const int code = callbacks.copy(from, key, callbacks.state, value, static_cast<void*>(&copy), &copied);
    if (code != MPI_SUCCESS) {
      delete_attributes(to);
      refuse(code, "the program's function to copy attribute {} returned {}", key, code);
    }
    if (copied != 0) get(to).attributes.push_back({key, copy});
  }
}

/// Ends the making of a duplicate. If its attributes cannot be copied, it is removed again, and `made` is null.
template <class Handle, class Object>
void finish_duplicate(HandleTable<Handle, Object>& table, Handle original, Handle& made) {
  try {
    copy_attributes(original, made);
  } catch (const MpiError&) {
    table.remove(made);
    throw;
  }
}

}  // namespace rondo::mpi
