#pragma once

#include <bit>
#include <vector>

#include <rondo/reduction.hpp>

#include "comm/collectives/transfers.hpp"

// Every reduction evaluates the one tree that `Subtree` describes, so a result's bits depend on the rank count alone.

namespace rondo::comm {

using detail::Reduction;

/// Evaluates a subtree of so many ranks into `out`. It asks `known(first, count)`, from left to right, for the value of
/// each subtree, which is null unless that lies in memory. `first` counts from 0, and `out` must not be one of those.
void fold(Collective& c, Reduction combine, int ranks, Bytes out, const auto& known) {
  const std::size_t bytes = out.size();
  if (bytes == 0) return;
  const auto evaluate = [&](const auto& self, int first, int count, std::byte* result,
                            std::byte* scratch) -> const std::byte* {
    if (const std::byte* value = known(first, count)) return value;
    const int half = std::bit_floor<unsigned>(count - 1);
    const std::byte* left = self(self, first, half, result, scratch);
    const std::byte* right =
        count - half == 1 ? known(first + half, 1) : self(self, first + half, count - half, scratch, scratch + bytes);
    combine(left, right, result, bytes);
    return result;
  };
  // Each right branch holds at most half the ranks, and a leaf needs no room.
  const Scratch scratch(c, bytes * std::bit_width<unsigned>(ranks / 4));
  move_bytes({evaluate(evaluate, 0, ranks, out.data(), scratch.bytes().data()), bytes}, out.data());
}

/// The borrowed values of some subtrees that do not overlap.
///
/// Hosts seldom end where subtrees do, so what leaders send each other is a short list of these. A packed list has the
/// values, and then the `Subtree` of each.
class Partials {
 public:
  /// `bytes` is the length of a value.
  Partials(Collective& c, Reduction combine, std::size_t bytes) : collective_(c), combine_(combine), bytes_(bytes) {}

  void add(Subtree subtree, const std::byte* value) { operands_.push_back({subtree, value}); }
  /// The values lie end to end.
  void add(std::span<const Subtree> subtrees, const std::byte* values);
  void add_packed(const Scratch& packed);

  /// Joins the subtrees as far as they go, and returns the packed list of those that are left.
  Scratch pack();
  /// Gives the reduction of the first so many ranks. Their subtrees must all be here, and not in `out`.
  void evaluate(int ranks, Bytes out);

 private:
  struct Operand {
    Subtree subtree;
    const std::byte* value;
  };

  void sort();
  /// Uses up the operands of a subtree, from `next` on.
  void fold_from(const Operand*& next, int ranks, Bytes out) const;

  Collective& collective_;
  Reduction combine_;
  std::size_t bytes_;
  std::vector<Operand> operands_;
};

}  // namespace rondo::comm
