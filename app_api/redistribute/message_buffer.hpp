#pragma once

#include <cstddef>
#include <span>

#include <rondo/communicator.hpp>

#include "app_api/array/host_copy.hpp"

namespace rondo::detail {

/// Private memory for one message: a header, and then a payload that kernels can reach. On a device the payload passes
/// through a copy on the host. The memory is kept from one message to the next, and registered with the network once.
class MessageBuffer {
 public:
  static constexpr std::size_t header_bytes = 128;

  /// The contents are lost if the buffer has to grow.
  void resize(const Communicator& ranks, std::size_t payload_bytes);

  std::size_t payload_bytes() const { return payload_bytes_; }
  template <class T>
  T* in_kernels() const {
    return reinterpret_cast<T*>(in_kernels_.data() + header_bytes);
  }
  template <class T>
  std::span<T> on_host() const {
    return {reinterpret_cast<T*>(on_host_.data() + header_bytes), payload_bytes_ / sizeof(T)};
  }
  /// The header and the payload, on the host.
  std::span<std::byte> message() const { return {on_host_.data(), header_bytes + payload_bytes_}; }

  // These two copy the payload, unless kernels run on the host.
  void copy_to_host() const;
  void copy_to_kernels() const;

 private:
  std::size_t payload_bytes_ = 0;
  Storage<std::byte> in_kernels_;
  Kokkos::View<std::byte*, StagingSpace> on_host_;
  Pin pin_;
};

}  // namespace rondo::detail
