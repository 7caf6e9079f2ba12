#include "topology/placement/reservation.hpp"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>

namespace rondo::topology {
namespace {

/// Returns no descriptor if the name is taken.
Descriptor claim_name(std::string_view name) {
  Descriptor claim(checked(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "create a socket to reserve a core"));
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  const std::size_t length = 1 + name.copy(address.sun_path + 1, sizeof(address.sun_path) - 1);
  const int result = bind(claim.get(), reinterpret_cast<sockaddr*>(&address), offsetof(sockaddr_un, sun_path) + length);
  return result == 0 ? std::move(claim) : Descriptor();
}

}  // namespace

Reservation::Reservation(const Machine& machine, int ranks, const Policy& policy, std::string_view registry)
    : bindings_(place(machine, ranks, policy)) {
  Machine vacant = machine;
  while (const Core* taken = try_to_reserve(registry)) {
    std::erase_if(vacant.cores, [&](const Core& core) { return core.id == taken->id; });
    bindings_ = place(vacant, ranks, policy);
  }
}

const Core* Reservation::try_to_reserve(std::string_view registry) {
  for (const Binding& binding : bindings_) {
    for (const Core& core : binding.own) {
      if (claims_.emplace_back(claim_name(fmt::format("{}/core/{}", registry, core.id)))) continue;
      claims_.clear();
      return &core;
    }
  }
  return nullptr;
}

}  // namespace rondo::topology
