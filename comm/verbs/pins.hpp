#pragma once

#include <map>
#include <memory>

#include "comm/verbs/device.hpp"

namespace rondo::comm {

/// Registers memory for a transfer. Only that of a pinned buffer stays registered afterwards, since the program may
/// unmap any other, and nothing here hooks the allocator to find out.
class Pins {
 public:
  /// A source may be read by the peer. A target is open only to this rank's own device.
  enum Use { source, target };

  /// The buffer is pinned while the result lives.
  std::shared_ptr<void> add(ConstBytes buffer) {
    std::erase_if(pinned_, [](const auto& entry) { return entry.second.expired(); });
    const auto pin = std::make_shared<Pinned>(buffer);
    pinned_[buffer.data()] = pin;
    return pin;
  }

  bool holds(ConstBytes bytes) const { return find(bytes) != nullptr; }

  /// Null if a limit on locked memory forbids it.
  Device::Region open(const Device& device, ConstBytes bytes, Use use) const {
    const int access = use == source ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_LOCAL_WRITE;
    if (const std::shared_ptr<Pinned> pin = find(bytes)) {
      Device::Region& kept = pin->regions[use];
      if (!kept && pin->buffer.size() <= device.longest_region()) kept = device.try_register(pin->buffer, access);
      if (kept) return kept;
    }
    return device.try_register(bytes, access);
  }

 private:
  struct Pinned {
    explicit Pinned(ConstBytes bytes) : buffer(bytes) {}

    ConstBytes buffer;
    std::array<Device::Region, 2> regions;
  };

  std::shared_ptr<Pinned> find(ConstBytes bytes) const {
    const auto after = pinned_.upper_bound(bytes.data());
    if (after == pinned_.begin()) return nullptr;
    const std::shared_ptr<Pinned> pin = std::prev(after)->second.lock();
    return pin && std::to_address(bytes.end()) <= std::to_address(pin->buffer.end()) ? pin : nullptr;
  }

  /// By where they start.
  std::map<const std::byte*, std::weak_ptr<Pinned>> pinned_;
};

}  // namespace rondo::comm
