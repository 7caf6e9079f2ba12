#pragma once

#include <deque>

#include "comm/hangs/deadlock_detector.hpp"
#include "tests/simulator/fibre_waiter.hpp"

namespace rondo::sim {

/// Gives the real deadlock detector what the launcher does: a clock, and an ordered link to each process.
class ModelWatch {
 public:
  using Convict = std::function<void(const std::string& report, const std::vector<comm::ProcessId>& convicts)>;

  class Link final : public comm::WaitObserver {
   public:
    Link(ModelWatch& watch, comm::ProcessId process, FibreWaiter& waiter)
        : watch_(watch), process_(process), waiter_(waiter) {}

    void blocked(const comm::WaitReport& report) override {
      tell([this, report] { watch_.hear(report); });
    }
    void resumed() override {
      tell([this] { watch_.detector_.resumed(process_); });
    }
    std::optional<comm::WaitQuery> take_query() override {
      return query_ ? std::optional(*std::exchange(query_, nullptr)) : std::nullopt;
    }

    void ended() {
      tell([this] { watch_.detector_.finished(process_); });
    }

    void bring(const std::shared_ptr<const comm::WaitQuery>& query) {
      watch_.timeline_.in_order(last_down_, watch_.delay_, [this, query] {
        query_ = query;
        waiter_.wake();
      });
    }

   private:
    void tell(Timeline::Action news) { watch_.timeline_.in_order(last_up_, watch_.delay_, std::move(news)); }

    ModelWatch& watch_;
    comm::ProcessId process_;
    FibreWaiter& waiter_;
    double last_up_ = 0;
    double last_down_ = 0;
    std::shared_ptr<const comm::WaitQuery> query_;
  };

  ModelWatch(Timeline& timeline, const Delay& delay, const Convict& convict)
      : timeline_(timeline),
        delay_(delay),
        detector_({.query = [this](const comm::WaitQuery& query) { send(query); },
                   .on_deadlock =
                       [this, convict](const std::string& report) {
                         if (!std::exchange(has_convicted_, true)) convict(report, latest_->suspects);
                       }}) {}

  /// In the order of the ids.
  Link& link_to(comm::ProcessId process, FibreWaiter& waiter) { return links_.emplace_back(*this, process, waiter); }
  std::int64_t audits() const { return audits_; }

 private:
  void hear(const comm::WaitReport& report) {
    detector_.add_report(report);
    if (!std::exchange(reviewing_, true)) review_soon();
  }

  void review_soon() {
    timeline_.after(0.25, [this] {
      if (has_convicted_) return;
      detector_.review();
      reviewing_ = !detector_.graph().blocked.empty();
      if (reviewing_) review_soon();
    });
  }

  void send(const comm::WaitQuery& query) {
    ++audits_;
    latest_ = std::make_shared<const comm::WaitQuery>(query);
    for (const comm::ProcessId suspect : query.suspects) links_[index_of(suspect)].bring(latest_);
  }

  Timeline& timeline_;
  Delay delay_;
  comm::DeadlockDetector detector_;
  std::deque<Link> links_;
  std::shared_ptr<const comm::WaitQuery> latest_;
  std::int64_t audits_ = 0;
  bool reviewing_ = false;
  bool has_convicted_ = false;
};

}  // namespace rondo::sim
