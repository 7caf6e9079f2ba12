#include "comm/collectives/partials.hpp"

namespace rondo::comm {

void Partials::add(std::span<const Subtree> subtrees, const std::byte* values) {
  for (std::size_t i = 0; i < subtrees.size(); ++i) add(subtrees[i], values + i * bytes_);
}

void Partials::add_packed(const Scratch& packed) {
  const ConstBytes list = packed.bytes();
  const std::size_t count = list.size() / (bytes_ + sizeof(Subtree));
  for (std::size_t i = 0; i < count; ++i) {
    add(value_in<Subtree>(list.subspan(count * bytes_ + i * sizeof(Subtree))), list.data() + i * bytes_);
  }
}

Scratch Partials::pack() {
  sort();
  std::vector<Subtree> joined;
  for (const Operand& operand : operands_) append_subtree(joined, operand.subtree, collective_.size());
  Scratch packed = Scratch::for_list(collective_, joined.size() * (bytes_ + sizeof(Subtree)));
  const Operand* next = operands_.data();
  for (std::size_t i = 0; i < joined.size(); ++i) {
    fold_from(next, joined[i].count, packed.bytes().subspan(i * bytes_, bytes_));
  }
  move_bytes(std::as_bytes(std::span(joined)), packed.bytes().data() + joined.size() * bytes_);
  return packed;
}

void Partials::evaluate(int ranks, Bytes out) {
  sort();
  const Operand* next = operands_.data();
  fold_from(next, ranks, out);
}

void Partials::sort() {
  std::ranges::sort(operands_, {}, [](const Operand& operand) { return operand.subtree.first; });
}

void Partials::fold_from(const Operand*& next, int ranks, Bytes out) const {
  fold(collective_, combine_, ranks, out,
       [&](int /*first*/, int count) { return next->subtree.count == count ? (next++)->value : nullptr; });
}

}  // namespace rondo::comm
