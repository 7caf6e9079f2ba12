#include <fmt/format.h>

#include <rondo/detail/region.hpp>

#include "comm/api/internals.hpp"
#include "comm/engine/context.hpp"

namespace rondo::comm {

Region::Region(const Communicator& ranks, std::size_t bytes) : size_(bytes) {
  if (bytes == 0) return;
  Context& context = Internals::context_of(ranks);
  memory_ = context.engine().memory().allocate(bytes, context.shares_regions());
  data_ = memory_->bytes.data();
}

RegionHandle Region::handle() const {
  if (!memory_) return {};
  memory_->may_have_readers = true;
  return memory_->handle();
}

bool shares_memory(const Communicator& ranks, int rank) {
  const Context& context = Internals::context_of(ranks);
  return rank == ranks.rank() || context.engine().router().shares_regions_with(Internals::process_of(ranks, rank));
}

std::shared_ptr<std::byte> map_region(const Communicator& ranks, int owner, RegionHandle region) {
  if (region.bytes == 0) return nullptr;
  const auto what = [&] { return fmt::format("map {} bytes of rank {}", std::uint64_t{region.bytes}, owner); };
  if (owner != ranks.rank() && (!region.is_shared || !shares_memory(ranks, owner)))
    throw Error(fmt::format("cannot {}: rank {} does not share that memory", what(), ranks.rank()));
  const Context& context = Internals::context_of(ranks);
  if (std::shared_ptr<std::byte> start = context.engine().memory().try_map(context.members()[owner], region))
    return start;
  throw_mapping_failure(what());
}

Traffic traffic_of(const Communicator& ranks) {
  Engine& engine = Internals::context_of(ranks).engine();
  Traffic traffic = engine.messenger().traffic();
  traffic.mappings = engine.memory().mappings_made();
  return traffic;
}

}  // namespace rondo::comm
