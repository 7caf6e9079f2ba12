#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include <rondo/buffer.hpp>
#include <rondo/request.hpp>

namespace rondo::comm {

enum class Call : std::uint8_t {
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
  finalize,
};

/// What a rank believes it is doing, in one word that travels with its data.
class Signature {
 public:
  Signature() = default;
  /// `bytes` is the length on which all ranks must agree, if there is one. Its low bits stand for it.
  explicit Signature(Call call, ElementType type = ElementType::packed, std::size_t bytes = 0, int root = 0)
      : type_(type), root_(root), bytes_(bytes), call_(call) {}

  Call call() const { return call_; }

  bool admits(ElementType type) const {
    return type_ == type || type_ == ElementType::packed || type == ElementType::packed;
  }
  bool agrees_with(Signature other) const {
    return call_ == other.call_ && root_ == other.root_ && bytes_ == other.bytes_ && admits(other.type_);
  }

  /// As in "broadcast (24 bytes, double, root 2)".
  std::string describe() const;

 private:
  ElementType type_ : 4;
  std::uint64_t root_ : 20;
  std::uint64_t bytes_ : 35;
  Call call_ : 5;
};

static_assert(sizeof(Signature) == 8);

/// As in "main.cpp:12".
std::string place_of(Caller caller);

/// Reports that two ranks of a communicator are not in the same collective.
[[noreturn]] void throw_mismatch(int rank, Signature mine, Caller caller, int other_rank, Signature theirs);

}  // namespace rondo::comm
