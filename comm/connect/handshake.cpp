#include "comm/connect/handshake.hpp"

#include <sodium.h>

#include <rondo/error.hpp>

namespace rondo::comm {
namespace {

template <std::size_t Length>
std::array<unsigned char, Length> random_bytes() {
  if (sodium_init() < 0) throw Error("cannot initialise libsodium");
  std::array<unsigned char, Length> bytes{};
  randombytes_buf(bytes.data(), Length);
  return bytes;
}

}  // namespace

Secret Secret::random() { return {random_bytes<crypto_generichash_KEYBYTES>()}; }

Challenge Challenge::fresh() { return {.nonce = random_bytes<sizeof(nonce)>()}; }

SignedPayload Handshake::sign(const Secret& secret, Role author, const HandshakePayload& payload) const {
  const struct {
    Handshake challenges;
    HandshakePayload payload;
    std::uint32_t author;
  } covered{*this, payload, static_cast<std::uint32_t>(author)};
  static_assert(std::has_unique_object_representations_v<decltype(covered)>);

  SignedPayload message{payload};
  crypto_generichash(message.signature.data(), message.signature.size(),
                     reinterpret_cast<const unsigned char*>(&covered), sizeof covered, secret.bytes.data(),
                     secret.bytes.size());
  return message;
}

bool Handshake::verify(const Secret& secret, Role author, const SignedPayload& message) const {
  return crypto_verify_32(sign(secret, author, message.payload).signature.data(), message.signature.data()) == 0;
}

}  // namespace rondo::comm
