#include "comm/verbs/gids.hpp"

#include <netinet/in.h>

#include <algorithm>
#include <bit>

namespace rondo::comm {
namespace {

/// A lower class is better. Only GIDs of one class can talk to each other.
std::pair<bool, int> class_of(const Gid& gid) {
  const auto address = std::bit_cast<in6_addr>(gid.bytes);
  return {gid.kind == Gid::Kind::roce_v1, IN6_IS_ADDR_V4MAPPED(&address) ? 0 : IN6_IS_ADDR_LINKLOCAL(&address) ? 2 : 1};
}

/// A GID comes without its netmask, so the bytes that two have in common stand for a shared subnet.
std::ptrdiff_t common_bytes(const Gid& one, const Gid& other) {
  return std::ranges::mismatch(one.bytes, other.bytes).in1 - one.bytes.begin();
}

}  // namespace

void sort_by_preference(std::vector<Gid>& gids) { std::ranges::stable_sort(gids, {}, class_of); }

std::vector<std::pair<Gid, Gid>> gid_pairs(std::span<const Gid> of_initiator, std::span<const Gid> of_listener) {
  std::vector<std::pair<Gid, Gid>> pairs;
  for (const Gid& from : of_initiator) {
    for (const Gid& to : of_listener) {
      if (from.kind == to.kind && class_of(from) == class_of(to)) pairs.emplace_back(from, to);
    }
  }
  std::ranges::stable_sort(pairs, {}, [](const std::pair<Gid, Gid>& pair) {
    return std::pair(class_of(pair.first), -common_bytes(pair.first, pair.second));
  });
  return pairs;
}

}  // namespace rondo::comm
