#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "comm/base/bytes.hpp"

/// The two ends of a connection prove that they know the job's secret, without sending it.
///
/// Each sends a `Challenge`. The initiator then sends its request and the listener its reply, each as a
/// `SignedPayload`. A signature covers both challenges, so it is of no use on another connection. Every message has a
/// fixed length.
namespace rondo::comm {

struct Secret {
  std::array<unsigned char, 32> bytes{};

  static Secret random();
};

/// Names the protocol and gives a nonce to sign. Its layout never changes, so any two versions can tell they differ.
struct Challenge {
  /// This number rises whenever anything that crosses a connection changes.
  static constexpr std::uint32_t current_protocol = 5;
  static constexpr std::array<char, 4> rondo_magic = {'R', 'N', 'D', 'O'};

  std::array<char, 4> magic = rondo_magic;
  std::uint32_t protocol = current_protocol;
  std::array<unsigned char, 16> nonce{};

  static Challenge fresh();
};

/// Carries a small struct from one end of a handshake to the other.
class HandshakePayload {
 public:
  HandshakePayload() = default;

  template <class T>
  explicit HandshakePayload(const T& value) {
    static_assert(std::has_unique_object_representations_v<T> && sizeof(T) <= sizeof(bytes_));
    std::memcpy(bytes_.data(), &value, sizeof(T));
  }

  template <class T>
  T as() const {
    return value_in<T>(payload_of(bytes_));
  }

 private:
  std::array<unsigned char, 96> bytes_{};
};

struct SignedPayload {
  HandshakePayload payload;
  std::array<unsigned char, 32> signature{};
};

enum class Role : std::uint8_t { initiator, listener };

/// The challenges of one connection.
struct Handshake {
  Challenge of_initiator;
  Challenge of_listener;

  SignedPayload sign(const Secret& secret, Role author, const HandshakePayload& payload) const;
  bool verify(const Secret& secret, Role author, const SignedPayload& message) const;
};

}  // namespace rondo::comm
