#include <cmath>

#include "launch/deck/expression.hpp"
#include "launch/options/options.hpp"
#include "tests/fuzz/targets.hpp"

namespace rondo::fuzz {
namespace {

void read_in_every_way(const deck::Deck& whole, const deck::Entry& entry) {
  accepts([&] { require(std::isfinite(whole.number(entry)), "a number is finite"); });
  accepts([&] { whole.integer(entry); });
  accepts([&] { entry.boolean(); });
  accepts([&] { deck::Expression(entry, whole.constants())({1, -2, 0, 1e-9}); });
}

}  // namespace

void deck(std::string_view input) {
  std::optional<deck::Deck> whole;
  if (!accepts([&] { whole.emplace("fuzz.inp", input); })) return;
  for (const deck::Entry& entry : whole->entries()) {
    read_in_every_way(*whole, entry);
    accepts([&] {
      for (const deck::Entry& item : entry.items()) read_in_every_way(*whole, item);
    });
  }
  // That key would have it read any file of this machine.
  if (whole->find("launch.hostfile") == nullptr) accepts([&] { launch::resolve_options(*whole); });
}

}  // namespace rondo::fuzz
