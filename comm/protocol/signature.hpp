#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include <rondo/buffer.hpp>
#include <rondo/reduction.hpp>

#include "comm/base/call_site.hpp"

namespace rondo::comm {

enum class CallKind : std::uint8_t {
  message,
  barrier,
  broadcast,
  gather,
  gatherv,
  scatter,
  scatterv,
  allgather,
  allgatherv,
  alltoall,
  alltoallv,
  sparse_exchange,
  neighbour_allgather,
  neighbour_alltoall,
  neighbour_alltoallv,
  reduce,
  allreduce,
  reduce_scatter,
  scan,
  exclusive_scan,
  split,
  dup,
  preconnect,
  finalize,
};

/// What a rank believes it is doing, in one word that travels with its data.
class Signature {
 public:
  Signature() = default;
  /// `bytes` is the length on which all ranks must agree, if there is one. Only its low bits are kept, as of the root.
  /// Where all ranks give the lengths of all blocks, a hash of those takes the place of the root.
  explicit Signature(CallKind call, detail::ElementType type = detail::ElementType::packed, std::size_t bytes = 0,
                     int root = 0)
      : bits_(static_cast<std::uint64_t>(call) | static_cast<std::uint64_t>(type) << type_at |
              std::uint64_t(root) % roots << root_at | bytes << bytes_at) {}

  static Signature of_reduction(CallKind call, SendView in, detail::OperatorId op, int root = 0) {
    if (op.kind == detail::OperatorId::by_address) return of_reduction_by_address(call, in, op.value, root);
    const std::uint64_t number =
        op.kind == detail::OperatorId::by_results ? first_by_results + op.value % hashes : std::uint64_t{op.kind};
    return Signature(call, in.type, in.bytes.size(), root).with_operator(number);
  }

  CallKind call() const { return static_cast<CallKind>(field(0, type_at)); }
  bool has_operator() const { return operator_number() != 0; }

  bool admits(detail::ElementType other) const {
    return type() == other || type() == detail::ElementType::packed || other == detail::ElementType::packed;
  }
  bool agrees_with(Signature other) const {
    return bits_ == other.bits_ ||
           (call() == other.call() && bytes() == other.bytes() && admits(other.type()) &&
            (field(operator_at, bytes_at) == other.field(operator_at, bytes_at) || may_reduce_like(other)));
  }

  /// Returns a text such as "broadcast (24 bytes, double, root 2)".
  std::string describe() const;

 private:
  // Shifts keep the signature in a register, where bit-fields would be put together in memory.
  static constexpr int type_at = 5;
  static constexpr int operator_at = 9;
  static constexpr int root_at = 19;
  static constexpr int bytes_at = 32;
  static constexpr std::uint64_t roots = 1 << (bytes_at - root_at);

  // An operator's number is its kind, or else one of so many hashes of its results or of its address.
  static constexpr std::uint64_t hashes = 503;
  static constexpr std::uint64_t first_by_results = detail::OperatorId::unknown + 1;
  static constexpr std::uint64_t first_by_address = first_by_results + hashes;
  static_assert(first_by_address + hashes <= 1 << (root_at - operator_at));

  /// Addresses can be compared only within one program. So a hash of the program takes the place of the root, which
  /// goes into the operator's number.
  static Signature of_reduction_by_address(CallKind call, SendView in, std::uintptr_t address, int root);
  Signature with_operator(std::uint64_t number) const {
    Signature copy = *this;
    copy.bits_ |= number << operator_at;
    return copy;
  }
  /// Tells whether two custom operators may be the same, although their numbers differ.
  bool may_reduce_like(Signature other) const;

  std::uint64_t field(int from, int to) const { return bits_ % (std::uint64_t{1} << to) >> from; }
  detail::ElementType type() const { return static_cast<detail::ElementType>(field(type_at, operator_at)); }
  std::uint64_t operator_number() const { return field(operator_at, root_at); }
  detail::OperatorId::Kind operator_kind() const;
  std::uint64_t root() const { return field(root_at, bytes_at); }
  std::uint64_t bytes() const { return bits_ >> bytes_at; }

  std::uint64_t bits_;
};

/// Reports that two ranks of a communicator are not in the same collective.
[[noreturn]] void throw_mismatch(int rank, Signature mine, Caller caller, int other_rank, Signature theirs);

}  // namespace rondo::comm
