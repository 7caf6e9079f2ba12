#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "app_api/mpi/objects/mpi_error.hpp"

namespace rondo::mpi {

template <class Handle>
std::size_t number_of(Handle handle) {
  return reinterpret_cast<std::uintptr_t>(handle);
}

template <class Handle>
Handle handle_for(std::size_t number) {
  return reinterpret_cast<Handle>(number);  // NOLINT(performance-no-int-to-ptr): it is never followed
}

/// The objects that the handles of one kind stand for. An object stays where it is until it is removed.
template <class Handle, class Object>
class HandleTable {
 public:
  HandleTable(const char* kind, int error_class) : kind_(kind), error_class_(error_class) {}

  /// Adds an object whose handle mpi.h names. These come before all others.
  void predefine(Handle handle, Object object) {
    predefined_ = std::max(predefined_, number_of(handle) + 1);
    slots_.resize(predefined_);
    objects_.resize(predefined_);
    fill(number_of(handle), std::move(object));
  }
  bool is_predefined(Handle handle) const { return number_of(handle) < predefined_; }

  Handle add(Object object) {
    if (vacant_.empty()) {
      vacant_.push_back(slots_.size());
      slots_.emplace_back();
      objects_.emplace_back();
    }
    const std::size_t number = vacant_.back();
    vacant_.pop_back();
    fill(number, std::move(object));
    return handle_for<Handle>(number);
  }

  Object* find(Handle handle) { return number_of(handle) < objects_.size() ? objects_[number_of(handle)] : nullptr; }

  Object& operator[](Handle handle) {
    Object* object = find(handle);
    if (object == nullptr) {
      refuse(error_class_, "the {} {}", kind_, handle == nullptr ? "is null" : "was freed, or never made");
    }
    return *object;
  }

  void check_removable(Handle handle) {
    (*this)[handle];
    if (is_predefined(handle)) refuse(error_class_, "a predefined {} cannot be freed", kind_);
  }

  /// Sets the handle to null.
  void remove(Handle& handle) {
    check_removable(handle);
    slots_[number_of(handle)].reset();
    objects_[number_of(handle)] = nullptr;
    vacant_.push_back(number_of(std::exchange(handle, nullptr)));
  }

 private:
  void fill(std::size_t number, Object&& object) { objects_[number] = &slots_[number].emplace(std::move(object)); }

  const char* kind_;
  int error_class_;
  std::deque<std::optional<Object>> slots_{1};
  /// Each points into its slot, or is null. Every call looks here, since indexing a deque is slow.
  std::vector<Object*> objects_{nullptr};
  std::vector<std::size_t> vacant_;
  std::size_t predefined_ = 1;
};

}  // namespace rondo::mpi
