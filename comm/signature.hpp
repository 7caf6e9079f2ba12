#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include <rondo/buffer.hpp>
#include <rondo/request.hpp>

#include "comm/place.hpp"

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
  /// `bytes` is the length on which all ranks must agree, if there is one. Its low bits stand for it.
  explicit Signature(CallKind call, detail::ElementType type = detail::ElementType::packed, std::size_t bytes = 0,
                     int root = 0)
      : bits_(static_cast<std::uint64_t>(call) | static_cast<std::uint64_t>(type) << type_at |
              std::uint64_t(root) << root_at | bytes << bytes_at) {}

  CallKind call() const { return static_cast<CallKind>(field(0, type_at)); }

  bool admits(detail::ElementType other) const {
    return type() == other || type() == detail::ElementType::packed || other == detail::ElementType::packed;
  }
  bool agrees_with(Signature other) const {
    return bits_ == other.bits_ ||
           (call() == other.call() && bits_ >> root_at == other.bits_ >> root_at && admits(other.type()));
  }

  /// As in "broadcast (24 bytes, double, root 2)".
  std::string describe() const;

 private:
  // Shifts keep it in a register, where bit-fields would be put together in memory.
  static constexpr int type_at = 5;
  static constexpr int root_at = 9;
  static constexpr int bytes_at = 29;

  std::uint64_t field(int from, int to) const { return bits_ % (std::uint64_t{1} << to) >> from; }
  detail::ElementType type() const { return static_cast<detail::ElementType>(field(type_at, root_at)); }

  std::uint64_t bits_;
};

/// Reports that two ranks of a communicator are not in the same collective.
[[noreturn]] void throw_mismatch(int rank, Signature mine, Caller caller, int other_rank, Signature theirs);

}  // namespace rondo::comm
