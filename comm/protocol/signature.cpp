#include "comm/protocol/signature.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <vector>

#include <rondo/error.hpp>

#include "comm/base/code_location.hpp"

namespace rondo::comm {

using detail::OperatorId;

Signature Signature::of_reduction_by_address(CallKind call, SendView in, std::uintptr_t address, int root) {
  const std::optional<CodeLocation> code = locate_in_executable(address);
  if (!code) return of_reduction(call, in, {OperatorId::unknown}, root);
  return Signature(call, in.type, in.bytes.size(), static_cast<int>(code->program % roots))
      .with_operator(first_by_address + (code->offset + root) % hashes);
}

OperatorId::Kind Signature::operator_kind() const {
  if (operator_number() < first_by_results) return static_cast<OperatorId::Kind>(operator_number());
  return operator_number() < first_by_address ? OperatorId::by_results : OperatorId::by_address;
}

bool Signature::may_reduce_like(Signature other) const {
  const OperatorId::Kind mine = operator_kind();
  const OperatorId::Kind theirs = other.operator_kind();
  if (mine < OperatorId::by_results || theirs < OperatorId::by_results) return false;
  if (mine == theirs) return mine == OperatorId::by_address && root() != other.root();
  return mine == OperatorId::by_address || theirs == OperatorId::by_address || root() == other.root();
}

std::string Signature::describe() const {
  static constexpr std::array calls{"message",
                                    "barrier",
                                    "broadcast",
                                    "gather",
                                    "gatherv",
                                    "scatter",
                                    "scatterv",
                                    "allgather",
                                    "allgatherv",
                                    "alltoall",
                                    "alltoallv",
                                    "sparse_exchange",
                                    "neighbour_allgather",
                                    "neighbour_alltoall",
                                    "neighbour_alltoallv",
                                    "reduce",
                                    "allreduce",
                                    "reduce_scatter",
                                    "scan",
                                    "exclusive_scan",
                                    "split",
                                    "dup",
                                    "preconnect",
                                    "finalize"};
  static_assert(calls.size() == static_cast<std::size_t>(CallKind::finalize) + 1);
  static constexpr std::array types{"packed", "int8",   "int16",  "int32", "int64", "uint8",
                                    "uint16", "uint32", "uint64", "float", "double"};
  static_assert(types.size() == static_cast<std::size_t>(detail::ElementType::f64) + 1);
  static constexpr std::array operators{
      "",           "max",        "min",         "sum",         "product", "logical and", "bitwise and",
      "logical or", "bitwise or", "logical xor", "bitwise xor", "minloc",  "maxloc"};
  static_assert(operators.size() == OperatorId::by_results);
  const bool rooted = (call() >= CallKind::broadcast && call() <= CallKind::scatterv) || call() == CallKind::reduce;

  std::vector<std::string> details;
  if (bytes() != 0) details.push_back(fmt::format("{} bytes", bytes()));
  if (type() != detail::ElementType::packed) details.emplace_back(types.at(static_cast<std::size_t>(type())));
  const OperatorId::Kind kind = operator_kind();
  if (kind == OperatorId::unknown) {
    details.emplace_back("custom operator");
  } else if (kind >= OperatorId::by_results) {
    const bool has_root_in_hash = rooted && kind == OperatorId::by_address;
    details.push_back(
        fmt::format("custom operator{} with hash {}", has_root_in_hash ? " and root" : "", operator_number()));
  } else if (kind != OperatorId::none) {
    details.emplace_back(operators.at(kind));
  }
  if (rooted && kind != OperatorId::by_address) details.push_back(fmt::format("root {}", root()));
  if ((call() == CallKind::allgatherv || call() == CallKind::reduce_scatter) && kind != OperatorId::by_address)
    details.push_back(fmt::format("blocks with hash {}", root()));
  const char* name = calls.at(static_cast<std::size_t>(call()));
  return details.empty() ? name : fmt::format("{} ({})", name, fmt::join(details, ", "));
}

void throw_mismatch(int rank, Signature mine, Caller caller, int other_rank, Signature theirs) {
  throw Error(fmt::format(
      "collective mismatch: rank {} called {} at {}, but rank {} called {}. Every rank must make the same calls in "
      "the same order{}",
      rank, mine.describe(), describe_call_site(caller), other_rank, theirs.describe(),
      mine.has_operator() && mine.call() == theirs.call() ? ", with the same operator" : ""));
}

}  // namespace rondo::comm
