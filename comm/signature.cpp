#include "comm/signature.hpp"

#include <fmt/format.h>

#include <array>
#include <vector>

#include <rondo/error.hpp>

namespace rondo::comm {

std::string Signature::describe() const {
  static constexpr std::array calls{"message",   "barrier",         "broadcast", "gather",     "gatherv",
                                    "scatter",   "scatterv",        "allgather", "allgatherv", "alltoall",
                                    "alltoallv", "sparse_exchange", "reduce",    "allreduce",  "reduce_scatter",
                                    "scan",      "exclusive_scan",  "split",     "dup",        "preconnect",
                                    "finalize"};
  static_assert(calls.size() == static_cast<std::size_t>(CallKind::finalize) + 1);
  static constexpr std::array types{"packed", "int8",   "int16",  "int32", "int64", "uint8",
                                    "uint16", "uint32", "uint64", "float", "double"};
  static_assert(types.size() == static_cast<std::size_t>(detail::ElementType::f64) + 1);
  const bool rooted = (call() >= CallKind::broadcast && call() <= CallKind::scatterv) || call() == CallKind::reduce;

  std::vector<std::string> details;
  if (bits_ >> bytes_at != 0) details.push_back(fmt::format("{} bytes", bits_ >> bytes_at));
  if (type() != detail::ElementType::packed) details.emplace_back(types.at(static_cast<std::size_t>(type())));
  if (rooted) details.push_back(fmt::format("root {}", field(root_at, bytes_at)));
  const char* name = calls.at(static_cast<std::size_t>(call()));
  return details.empty() ? name : fmt::format("{} ({})", name, fmt::join(details, ", "));
}

void throw_mismatch(int rank, Signature mine, Caller caller, int other_rank, Signature theirs) {
  throw Error(fmt::format(
      "collective mismatch: rank {} called {} at {}, but rank {} called {}. Every rank must make the same calls in "
      "the same order",
      rank, mine.describe(), place_of(caller), other_rank, theirs.describe()));
}

}  // namespace rondo::comm
