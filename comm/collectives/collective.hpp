#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <variant>

#include "comm/collectives/task.hpp"
#include "comm/engine/context.hpp"
#include "comm/messages/operation.hpp"

namespace rondo::comm {

/// A send or receive that is part of a collective.
using Transfer = std::unique_ptr<Operation>;

/// Keeps apart the messages of one collective that must not match each other.
enum class Subtag { main, auxiliary };

/// One rank's part in one collective call: an algorithm, written as a `Task`, and the means it has to reach the other
/// ranks. The algorithm suspends only in `until`, and the engine resumes it.
class Collective final : public BackgroundOperation {
  struct Turn {};
  struct Round {};
  struct Sender {
    int rank;
  };
  /// What the algorithm is suspended for. The default is something that needs no other rank to act.
  using Awaited = std::variant<std::monostate, Turn, Round, Sender, const Operation*>;

  template <class Ready, class Then>
  struct Awaiter {
    Collective& collective;
    Ready ready;
    Then then;

    bool await_ready() { return ready(); }
    void await_suspend(std::coroutine_handle<> step) {
      collective.suspended_ = {step, &ready, [](void* erased) { return (*static_cast<Ready*>(erased))(); }};
    }
    void await_resume() { then(); }
  };

 public:
  Collective(std::shared_ptr<Context> context, Signature signature, Caller caller);

  void start(Task algorithm);
  /// Starts the algorithm and waits for it.
  void run(Task algorithm) {
    start(std::move(algorithm));
    engine().wait_for(*this, caller_);
  }
  /// Keeps alive what the algorithm borrows.
  void hold(std::shared_ptr<const void> owner) { held_ = std::move(owner); }
  bool advance() override;
  void announce_sleep() override;
  WaitState wait_state() const override;
  Status result() const override;

  // The calls below are for the algorithms.

  Engine& engine() const { return context_->engine(); }
  int rank() const { return context_->rank(); }
  int size() const { return context_->size(); }
  /// Returns the rank that lies `distance` places round the ring, either way.
  int neighbour(int distance) const { return (rank() + distance + size()) % size(); }
  ProcessId process_of(int rank) const { return context_->members()[rank]; }
  Caller caller() const { return caller_; }
  Signature signature() const { return signature_; }
  const Context& context() const { return *context_; }
  const Hierarchy& hierarchy() const { return *hierarchy_; }
  const Hierarchy& flat_hierarchy() const { return context_->flat_hierarchy(); }
  /// Unlike the rest of the hierarchy, this is known before the algorithm starts.
  bool is_on_one_shared_host() const { return hierarchy_->hosts() == 1 && size() > 1; }
  /// Returns the buffer of this host's ranks, or null if this rank has the host to itself.
  CollectiveBuffer* shared_buffer() const { return hierarchy_->local_size() > 1 ? context_->shared_buffer() : nullptr; }

  Transfer send(ConstBytes data, int to, Subtag subtag = Subtag::main, SendMode mode = SendMode::standard);
  /// The message must fill the buffer exactly.
  Transfer receive(Bytes buffer, int from, Subtag subtag = Subtag::main);
  std::optional<Status> probe(Subtag subtag, int from);

  /// Calls `work` again and again while the algorithm is suspended. `work` tells whether it found anything to do.
  void while_suspended(std::function<bool()> work) { background_work_ = std::move(work); }

  /// Suspends until `ready()`, and then calls `then`. Only the latter may throw.
  template <class Ready, class Then>
  auto until(Ready ready, Then then, Awaited awaited = {}) {
    awaited_ = awaited;
    return Awaiter<Ready, Then>{*this, ready, then};
  }

  /// Waits for a transfer, if there is one.
  auto finish(const Transfer& transfer) {
    return until([&transfer] { return !transfer || transfer->done(); },
                 [&transfer] {
                   if (transfer) transfer->result();
                 },
                 transfer.get());
  }

  /// Waits until `probe` finds a message from a rank.
  auto message_from(int rank) {
    return until([this, rank] { return probe(Subtag::main, rank).has_value(); }, [] {}, Sender{rank});
  }

  /// Publishes this rank's data in the shared buffer, if there is one, and waits until every rank of the host has done
  /// so as part of the same call. An algorithm that needs no buffer begins with a round all the same, so that ranks in
  /// different calls meet.
  auto round() {
    CollectiveBuffer* buffer = shared_buffer();
    if (buffer != nullptr) buffer->publish(signature_);
    return until([buffer] { return buffer == nullptr || buffer->complete(); }, [this] { check_round(); }, Round{});
  }

  /// After a round, each rank counts as a host of its own for the rest of this collective.
  Task ignore_hosts() { return flatten(*this); }

 private:
  /// The suspended coroutine, and the condition that it waits for.
  struct Suspension {
    std::coroutine_handle<> step;
    void* condition;
    bool (*holds)(void*);
  };

  static Task in_turn(Collective& self, Task algorithm);
  static Task set_up(Collective& self);
  static Task flatten(Collective& self);
  void note_if_ended();
  void check_round() const;
  int tag_for(Subtag subtag) const;
  Signature signature_of_messages() const;

  std::shared_ptr<Context> context_;
  Signature signature_;
  Caller caller_;
  std::uint32_t sequence_;
  const Hierarchy* hierarchy_;
  bool is_setting_up_ = false;
  std::shared_ptr<const void> held_;
  Task task_;
  Suspension suspended_{};
  Awaited awaited_;
  std::function<bool()> background_work_;
};

}  // namespace rondo::comm
