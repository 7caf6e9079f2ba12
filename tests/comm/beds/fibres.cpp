#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>

#include <deque>
#include <random>

#include "comm/endpoint.hpp"
#include "comm/engine.hpp"
#include "tests/comm/beds/beds.hpp"

// Null unless AddressSanitizer is linked in, which must be told of every change of stack.
[[gnu::weak]] void start_switch(void**, const void*, std::size_t) asm("__sanitizer_start_switch_fiber");
[[gnu::weak]] void finish_switch(void*, const void**, std::size_t*) asm("__sanitizer_finish_switch_fiber");

namespace rondo::test {
namespace {

using boost::context::fiber;

/// Runs fibres one at a time, in a random order.
class Scheduler {
 public:
  Scheduler(int ranks, unsigned seed) : fibres_(ranks), random_(seed) {}

  void run(const std::function<void(int rank)>& body) {
    for (int rank = 0; rank < std::ssize(fibres_); ++rank) create(rank, body);
    for (int pass = 0; pass < 2; ++pass) {
      while (!runnable_.empty()) resume_one();
      // Any that are left now throw, and so end.
      stuck_ = true;
      for (int rank = 0; rank < std::ssize(fibres_); ++rank) wake(rank);
    }
    if (failure_) std::rethrow_exception(failure_);
  }

  bool coin() { return random_() % 2 == 0; }

  void yield(int rank) {
    runnable_.push_back(rank);
    suspend();
  }

  void sleep(int rank) {
    if (!std::exchange(fibres_[rank].woken, false) && !stuck_) {
      fibres_[rank].asleep = true;
      suspend();
    }
    if (stuck_) throw Error("deadlock");
  }

  void wake(int rank) {
    if (std::exchange(fibres_[rank].asleep, false)) return runnable_.push_back(rank);
    fibres_[rank].woken = true;
  }

 private:
  struct Stack {
    const void* bottom = nullptr;
    std::size_t bytes = 0;
  };

  struct Fibre {
    fiber context;
    Stack stack;
    bool asleep = false;
    bool woken = false;
  };

  static void leave_for(Stack stack) {
    if (&start_switch != nullptr) start_switch(nullptr, stack.bottom, stack.bytes);
  }

  /// Returns the stack that was left.
  static Stack arrive() {
    Stack left;
    if (&finish_switch != nullptr) finish_switch(nullptr, &left.bottom, &left.bytes);
    return left;
  }

  void create(int rank, const std::function<void(int)>& body) {
    boost::context::protected_fixedsize_stack allocator(256 << 10);
    const boost::context::stack_context stack = allocator.allocate();
    fibres_[rank].stack = {static_cast<char*>(stack.sp) - stack.size, stack.size};
    const auto start = [this, rank, &body](fiber&& scheduler) {
      own_stack_ = arrive();
      own_context_ = std::move(scheduler);
      try {
        body(rank);
      } catch (const std::exception&) {
        if (!failure_) failure_ = std::current_exception();
      }
      leave_for(own_stack_);
      return std::move(own_context_);
    };
    fibres_[rank].context =
        fiber(std::allocator_arg, boost::context::preallocated(stack.sp, stack.size, stack), allocator, start);
    runnable_.push_back(rank);
  }

  void resume_one() {
    std::swap(runnable_[random_() % runnable_.size()], runnable_.back());
    Fibre& next = fibres_[runnable_.back()];
    runnable_.pop_back();
    leave_for(next.stack);
    next.context = std::move(next.context).resume();
    arrive();
  }

  void suspend() {
    leave_for(own_stack_);
    own_context_ = std::move(own_context_).resume();
    arrive();
  }

  std::vector<Fibre> fibres_;
  std::vector<int> runnable_;
  std::mt19937 random_;
  fiber own_context_;
  Stack own_stack_;
  bool stuck_ = false;
  std::exception_ptr failure_;
};

class FibreWaiter final : public comm::Waiter {
 public:
  FibreWaiter(Scheduler& scheduler, int rank) : scheduler_(scheduler), rank_(rank) {}

  /// Others also run between a rank's last poll and its announcement of sleep, where wake-ups are most easily lost.
  comm::Lingered linger(std::uint64_t /*idle_polls*/) override {
    give_way();
    if (scheduler_.coin()) return comm::Lingered::long_enough;
    return scheduler_.coin() ? comm::Lingered::spinning : comm::Lingered::yielding;
  }
  bool is_overdue() const override { return false; }
  void give_way() override { scheduler_.yield(rank_); }
  void sleep() override { scheduler_.sleep(rank_); }
  void watch(int /*descriptor*/) override { throw Error("a fibre cannot sleep on a descriptor"); }
  void wake(comm::WakeAddress other) override { scheduler_.wake(static_cast<int>(other)); }
  comm::WakeAddress address() const override { return static_cast<comm::WakeAddress>(rank_); }
  double seconds_waited() const override { return 0; }

 private:
  Scheduler& scheduler_;
  int rank_;
};

struct Queue {
  std::deque<std::pair<comm::Header, std::vector<std::byte>>> frames;
  std::vector<int> blocked_senders;
};

class QueueNetwork final : public comm::Network {
 public:
  QueueNetwork(Scheduler& scheduler, std::vector<Queue>& queues, int rank)
      : scheduler_(scheduler), queues_(queues), rank_(rank) {}

  comm::FrameSizes sizes(comm::ProcessId /*to*/) override { return {4 << 10, 16 << 10}; }

  bool try_send(comm::ProcessId to, const comm::Header& header, comm::ConstBytes payload) override {
    Queue& queue = queues_[index_of(to)];
    if (queue.frames.size() >= 4) {
      queue.blocked_senders.push_back(rank_);
      return false;
    }
    queue.frames.emplace_back(header, std::vector(payload.begin(), payload.end()));
    scheduler_.wake(static_cast<int>(to));
    return true;
  }

  bool poll(comm::FrameSink& sink) override {
    Queue& queue = queues_[rank_];
    if (queue.frames.empty()) return false;
    sink.deliver(queue.frames.front().first, queue.frames.front().second);
    queue.frames.pop_front();
    for (const int sender : std::exchange(queue.blocked_senders, {})) scheduler_.wake(sender);
    return true;
  }

  void connect(comm::ProcessId /*peer*/) override {}
  bool is_connected(comm::ProcessId /*peer*/) override { return true; }
  std::string_view transport_to(comm::ProcessId /*peer*/) override { return "fibres"; }
  void announce_sleep() override {}
  std::shared_ptr<void> pin(comm::ConstBytes /*buffer*/) override { return nullptr; }
  void close() override {}
  bool drained() const override { return true; }

 private:
  Scheduler& scheduler_;
  std::vector<Queue>& queues_;
  int rank_;
};

}  // namespace

void run_as_fibres(Layout layout, const comm::Settings& settings, const Body& body, unsigned seed) {
  const std::vector<std::shared_ptr<comm::NodeMemory>> nodes = layout.make_nodes();
  std::vector<Queue> queues(layout.ranks);

  Scheduler scheduler(layout.ranks, seed);
  scheduler.run([&](int rank) {
    const auto engine = std::make_shared<comm::Engine>(static_cast<comm::ProcessId>(rank), layout.ranks, settings,
                                                       std::make_unique<FibreWaiter>(scheduler, rank), nodes[rank],
                                                       std::make_unique<QueueNetwork>(scheduler, queues, rank));
    comm::Endpoint endpoint(engine, {.size = layout.ranks});
    body(endpoint.world());
    endpoint.finalize();
  });
}

}  // namespace rondo::test
