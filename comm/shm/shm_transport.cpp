#include "comm/shm/shm_transport.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/uio.h>

namespace rondo::comm {
namespace {

/// A rank that is being flooded must still return to its caller now and then.
constexpr int frames_per_poll = 64;

/// `call` is process_vm_readv or process_vm_writev.
bool copy_across(decltype(::process_vm_readv) call, pid_t pid, std::uint64_t address, ConstBytes here) {
  // One call moves at most 2 GiB.
  while (!here.empty()) {
    const iovec local{const_cast<std::byte*>(here.data()), here.size()};
    const iovec remote{reinterpret_cast<void*>(address), here.size()};  // NOLINT(performance-no-int-to-ptr)
    const ssize_t moved = call(pid, &local, 1, &remote, 1, 0);
    if (moved <= 0) return false;
    address += moved;
    here = here.subspan(moved);
  }
  return true;
}

/// A success also proves that the pid means the same process here, which it need not if ranks run in containers.
bool can_read(const Inbox::Owner& owner) {
  Inbox::Owner copy{};
  return copy_across(::process_vm_readv, owner.pid, owner.copy_address, payload_of(copy)) && copy == owner;
}

}  // namespace

ShmTransport::ShmTransport(std::shared_ptr<NodeMemory> node, ProcessId self, Waiter& waiter, MemoryRegistry& memory,
                           bool single_copy)
    : node_(std::move(node)),
      waiter_(waiter),
      memory_(memory),
      single_copy_(single_copy),
      inbox_(*peer(self).inbox),
      position_(node_->position_of(self)),
      identity_{::getpid(), waiter.address(), reinterpret_cast<std::uint64_t>(&identity_)} {
  inbox_.owner = identity_;
  inbox_.set_access(true);
  // Under Yama, this lets the agent's descendants read this process. Elsewhere it fails, harmlessly.
  ::prctl(PR_SET_PTRACER, node_->creator());
}

bool ShmTransport::try_send(ProcessId to, const Header& header, ConstBytes payload) {
  Inbox& inbox = *peer(to).inbox;
  Inbox::PushResult pushed = inbox.try_push(header, payload);
  if (pushed == Inbox::PushResult::no_room) {
    inbox.ask_for_room(position_);
    pushed = inbox.try_push(header, payload);
  }
  if (pushed == Inbox::PushResult::owner_asleep) waiter_.wake(inbox.owner.wake_address);
  return pushed != Inbox::PushResult::no_room;
}

bool ShmTransport::poll(FrameSink& sink) {
  int frames = 0;
  for (; frames < frames_per_poll && inbox_.try_pop(sink); ++frames) {
    if (frames > 0) inbox_.prefetch_stream();
    if (inbox_.should_make_room()) inbox_.make_room([&](int writer) { wake_if_asleep(node_->process_at(writer)); });
  }
  return frames > 0;
}

Exposure ShmTransport::expose(ProcessId /*process*/, const LocalMemory& memory, Access /*access*/) {
  if (!single_copy_) return {};
  return {{reinterpret_cast<std::uint64_t>(memory.bytes.data()), memory.bytes.size(),
           memory.long_lived ? memory.long_lived->handle() : RegionHandle{}}};
}

BytesMoved ShmTransport::get(ProcessId process, const LocalMemory& into, const RemoteMemory& from, Handle /*id*/) {
  return try_copy(Access::get, process, into.bytes, from) && peer(process).inbox->grants_access() ? into.bytes.size()
                                                                                                  : 0;
}

BytesMoved ShmTransport::put(ProcessId process, const LocalMemory& from, const RemoteMemory& into, Handle /*id*/) {
  Inbox& receiver = *peer(process).inbox;
  ++receiver.active_puts();
  const bool is_copied = receiver.grants_access() && try_copy(Access::put, process, from.bytes, into);
  --receiver.active_puts();
  return is_copied ? from.bytes.size() : 0;
}

void ShmTransport::abort_transfers() noexcept {
  inbox_.set_access(false);
  while (inbox_.active_puts() > 0) waiter_.yield_if_crowded();
}

bool ShmTransport::can_access(ProcessId process, const RemoteMemory& memory) {
  if (memory.bytes == 0 || memory.region.is_shared) return memory.bytes > 0;
  Peer& other = peer(process);
  if (other.kernel_copy == KernelCopy::untried)
    other.kernel_copy = can_read(other.inbox->owner) ? KernelCopy::works : KernelCopy::refused;
  return other.kernel_copy == KernelCopy::works;
}

bool ShmTransport::try_copy(Access access, ProcessId process, Bytes local, const RemoteMemory& remote) {
  if (!can_access(process, remote)) return false;
  if (!remote.region.is_shared) {
    const auto call = access == Access::put ? ::process_vm_writev : ::process_vm_readv;
    return copy_across(call, peer(process).inbox->owner.pid, remote.address, local);
  }
  const std::shared_ptr<std::byte> start = memory_.try_map(process, remote.region);
  if (!start) return false;
  const Bytes mapped(start.get() + (remote.address - remote.region.address), local.size());
  access == Access::put ? move_bytes(local, mapped.data()) : move_bytes(mapped, local.data());
  return true;
}

void ShmTransport::wake_if_asleep(ProcessId process) {
  Inbox& inbox = *peer(process).inbox;
  if (inbox.clear_sleep_flag()) waiter_.wake(inbox.owner.wake_address);
}

[[gnu::noinline]] bool ShmTransport::find(ProcessId process) {
  ProcessSegment* segment = node_->segment_of(process);
  if (segment != nullptr) peers_[process].inbox = reinterpret_cast<Inbox*>(segment->inbox.data());
  return segment != nullptr;
}

[[gnu::noinline]] void ShmTransport::refuse(ProcessId process) {
  throw Error(fmt::format("process {} is not on this node", index_of(process)));
}

}  // namespace rondo::comm
