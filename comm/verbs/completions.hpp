#pragma once

#include <deque>
#include <mutex>
#include <vector>

#include "comm/verbs/device.hpp"

namespace rondo::comm {

/// Takes a device's completions in order, for the thread that communicates.
///
/// While that thread computes, senders use up the receive buffers, and their devices would then repeat every packet
/// again and again. So the service thread copies out what has arrived and frees the buffers. Credits bound how much.
class Completions {
 public:
  explicit Completions(std::shared_ptr<const Device> device) : device_(std::move(device)) {
    device_->arm_receive_limit();
  }

  const Device& device() const { return *device_; }

  /// Calls `handle(completion, received_bytes)` for a few completions, and tells whether there were any.
  template <class Handle>
  bool poll(Handle handle) {
    std::unique_lock lock(mutex_);
    if (!copied_.empty()) {
      const CopiedCompletion oldest = std::move(copied_.front());
      copied_.pop_front();
      lock.unlock();
      handle(oldest.completion, ConstBytes(oldest.bytes));
      return true;
    }
    Batch batch;
    const std::span<const ibv_wc> taken = take(batch);
    lock.unlock();
    for (const ibv_wc& completion : taken) pass_on(completion, handle);
    return !taken.empty();
  }

  /// The service thread calls it when the device says that few receive buffers are left.
  void free_buffers() {
    // This comes first, since the device would not notice a queue that was empty again by the time it was armed.
    device_->arm_receive_limit();
    const auto keep = [this](const ibv_wc& completion, ConstBytes bytes) {
      copied_.push_back({completion, {bytes.begin(), bytes.end()}});
    };
    const std::scoped_lock lock(mutex_);
    Batch batch;
    for (int freed = 0, count = 1; count > 0 && freed < Device::most_requests + Device::receive_buffers;
         freed += count) {
      const std::span<const ibv_wc> taken = take(batch);
      for (const ibv_wc& completion : taken) pass_on(completion, keep);
      count = static_cast<int>(taken.size());
    }
  }

 private:
  using Batch = std::array<ibv_wc, 32>;

  struct CopiedCompletion {
    ibv_wc completion;
    std::vector<std::byte> bytes;
  };

  std::span<const ibv_wc> take(Batch& batch) const {
    const int count = ibv_poll_cq(device_->completions(), batch.size(), batch.data());
    if (count < 0) throw Error("cannot poll the completion queue of " + device_->port().name());
    return std::span(batch).first(count);
  }

  template <class Handle>
  void pass_on(const ibv_wc& completion, Handle& handle) const {
    if (!Device::is_receive(completion)) return handle(completion, ConstBytes());
    const int buffer = static_cast<int>(completion.wr_id);
    // A receive fails only with its queue pair, whose sends or events tell why.
    if (completion.status == IBV_WC_SUCCESS) handle(completion, device_->buffer(buffer).first(completion.byte_len));
    device_->post_receive(buffer);
  }

  std::shared_ptr<const Device> device_;
  std::mutex mutex_;
  std::deque<CopiedCompletion> copied_;
};

}  // namespace rondo::comm
