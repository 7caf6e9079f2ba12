#pragma once

#include <deque>

#include "comm/hangs/deadlock_detector.hpp"
#include "tests/simulator/fibre_waiter.hpp"

namespace rondo::sim {

/// Gives the real deadlock detector what the launcher does: a clock, and an ordered link to each process.
class ModelLauncher {
 public:
  using OnDeadlock =
      std::function<void(const std::string& report, const std::vector<comm::ProcessId>& deadlocked_processes)>;

  class Link final : public comm::WaitObserver {
   public:
    Link(ModelLauncher& watch, comm::ProcessId process, FibreWaiter& waiter)
        : launcher_(watch), process_(process), waiter_(waiter) {}

    void blocked(const comm::WaitReport& report) override {
      send_up([this, report] { launcher_.add_report(report); });
    }
    void resumed() override {
      send_up([this] { launcher_.detector_.resumed(process_); });
    }
    std::optional<comm::WaitQuery> take_query() override {
      return query_ ? std::optional(*std::exchange(query_, nullptr)) : std::nullopt;
    }

    void ended() {
      send_up([this] { launcher_.detector_.finished(process_); });
    }

    void send_down(const std::shared_ptr<const comm::WaitQuery>& query) {
      launcher_.timeline_.in_order(last_down_, launcher_.delay_, [this, query] {
        query_ = query;
        waiter_.wake();
      });
    }

   private:
    void send_up(Timeline::Action news) { launcher_.timeline_.in_order(last_up_, launcher_.delay_, std::move(news)); }

    ModelLauncher& launcher_;
    comm::ProcessId process_;
    FibreWaiter& waiter_;
    double last_up_ = 0;
    double last_down_ = 0;
    std::shared_ptr<const comm::WaitQuery> query_;
  };

  ModelLauncher(Timeline& timeline, const Delay& delay, const OnDeadlock& on_deadlock)
      : timeline_(timeline),
        delay_(delay),
        detector_({.query = [this](const comm::WaitQuery& query) { send(query); },
                   .on_deadlock =
                       [this, on_deadlock](const std::string& report) {
                         if (!std::exchange(has_reported_, true)) on_deadlock(report, latest_->suspects.expand());
                       }}) {}

  /// Links must be made in the order of the ids.
  Link& link_to(comm::ProcessId process, FibreWaiter& waiter) { return links_.emplace_back(*this, process, waiter); }
  std::int64_t queries() const { return queries_; }

 private:
  void add_report(const comm::WaitReport& report) {
    detector_.add_report(report);
    if (!std::exchange(reviewing_, true)) review_soon();
  }

  void review_soon() {
    timeline_.after(0.25, [this] {
      if (has_reported_) return;
      detector_.review();
      reviewing_ = !detector_.graph().blocked.empty();
      if (reviewing_) review_soon();
    });
  }

  void send(const comm::WaitQuery& query) {
    ++queries_;
    latest_ = std::make_shared<const comm::WaitQuery>(query);
    for (const comm::ProcessId suspect : query.suspects) links_[index_of(suspect)].send_down(latest_);
  }

  Timeline& timeline_;
  Delay delay_;
  comm::DeadlockDetector detector_;
  std::deque<Link> links_;
  std::shared_ptr<const comm::WaitQuery> latest_;
  std::int64_t queries_ = 0;
  bool reviewing_ = false;
  bool has_reported_ = false;
};

}  // namespace rondo::sim
