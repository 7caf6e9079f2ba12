#include "app_api/keys/deck_profiles.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <mutex>

#include "app_api/keys/declared_keys.hpp"
#include "app_api/profiles/profile_bounds.hpp"
#include "launch/deck/expression.hpp"

namespace rondo::job {

class Profiles::Formula {
 public:
  Formula(deck::Entry entry, deck::Constants constants, KeyRules rules)
      : entry_(std::move(entry)), constants_(std::move(constants)), rules_(std::move(rules)) {}

  double evaluate(Vec3 position, double time) {
    const double value = expression_of_this_thread()({position.x, position.y, position.z, time});
    if (std::isfinite(value) && within(value, rules_)) return value;

    const std::scoped_lock lock(mutex_);
    if (fault_.empty()) {
      fault_ = fmt::format("must be {}, but is {} at x = {:g}, y = {:g}, z = {:g}, t = {:g}",
                           std::isfinite(value) ? describe_bounds(rules_) : "finite",
                           std::isnan(value) ? "not a number" : fmt::format("{:g}", value), position.x, position.y,
                           position.z, time);
    }
    return 0;
  }

  void refuse_fault() {
    const std::scoped_lock lock(mutex_);
    if (!fault_.empty()) entry_.refuse(fault_);
  }

 private:
  /// An Expression keeps its variables and its stack inside itself, so each thread compiles its own.
  deck::Expression& expression_of_this_thread() const {
    thread_local std::vector<std::unique_ptr<deck::Expression>> compiled;
    if (compiled.size() <= serial_) compiled.resize(serial_ + 1);
    if (!compiled[serial_]) compiled[serial_] = std::make_unique<deck::Expression>(entry_, constants_);
    return *compiled[serial_];
  }

  static std::size_t next_serial() {
    static std::atomic<std::size_t> count;
    return count++;
  }

  const std::size_t serial_ = next_serial();
  const deck::Entry entry_;
  const deck::Constants constants_;
  const KeyRules rules_;
  std::mutex mutex_;
  std::string fault_;
};

Profile Profiles::make(const deck::Entry& entry, const deck::Constants& constants, const KeyRules& rules) {
  const auto formula = formulas_.emplace_back(std::make_shared<Formula>(entry, constants, rules));
  const bool ignores_time = std::ranges::count(deck::names_in(entry.value), "t") == 0;
  return Profile([formula](Vec3 position, double time) { return formula->evaluate(position, time); }, ignores_time,
                 std::make_shared<detail::ProfileBounds>(deck::Expression(entry, constants)));
}

void Profiles::refuse_faults() const {
  for (const auto& formula : formulas_) formula->refuse_fault();
}

}  // namespace rondo::job
