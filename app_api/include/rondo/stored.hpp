#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <ranges>
#include <utility>

#include <rondo/checkpoint.hpp>
#include <rondo/snapshot.hpp>

namespace rondo {

namespace detail {

template <class Part, class Store>
constexpr bool goes_into() {
  if constexpr (std::ranges::range<Part>) {
    return goes_into<std::remove_reference_t<std::ranges::range_reference_t<Part>>, Store>();
  } else {
    return std::invocable<Part&, Store&> || requires(Part& part, Store& store) { part.store_in(store); };
  }
}

template <class Part, class Store>
void hand_over(Part& part, Store& store) {
  if constexpr (std::ranges::range<Part>) {
    for (auto& element : part) hand_over(element, store);
  } else if constexpr (std::invocable<Part&, Store&>) {
    part(store);
  } else if constexpr (goes_into<Part, Store>()) {
    part.store_in(store);
  }
}

/// One argument of `Job::steps`.
struct StoredPart {
  template <class Part>
  explicit StoredPart(Part* part)
      : keep([part](Checkpoint& checkpoint) { hand_over(*part, checkpoint); }),
        show([part](Snapshot& snapshot) { hand_over(*part, snapshot); }) {}

  /// A temporary would be gone before the loop's first step, so it is moved here.
  template <class Part>
  static StoredPart from(Part&& part) {
    if constexpr (std::is_lvalue_reference_v<Part>) {
      return StoredPart(&part);
    } else {
      const auto owned = std::make_shared<Part>(std::forward<Part>(part));
      StoredPart stored(owned.get());
      stored.owned = owned;
      return stored;
    }
  }

  std::function<void(Checkpoint&)> keep;
  std::function<void(Snapshot&)> show;
  std::shared_ptr<void> owned;
};

}  // namespace detail

/// What can go into checkpoints, snapshots or both: an object with `store_in(Checkpoint&)` or `store_in(Snapshot&)`,
/// a function that takes one of the two, or a range of such things.
template <class Part>
concept Storable = detail::goes_into<std::remove_reference_t<Part>, Checkpoint>() ||
                   detail::goes_into<std::remove_reference_t<Part>, Snapshot>();

}  // namespace rondo
