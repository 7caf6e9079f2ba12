#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "tests/simulator/simulation.hpp"

namespace rondo::sim {

using Words = std::vector<std::uint64_t>;

/// Data that differs from that of any other salt.
Words words(std::uint64_t salt, std::size_t count);

/// The sequential model of matching, for one process on one communicator: each receive, in the order of posting, takes
/// the oldest message from its source whose tag suits it. Only the source of a wildcard is the run's to choose.
struct MatchingModel {
  struct Message {
    int source;
    int tag;
    std::uint64_t salt;
    std::size_t count;
  };

  struct Receive {
    int source;
    int tag;
    /// What the run gave it, if it got that far.
    std::optional<Status> status = std::nullopt;
    Words data = {};
  };

  static std::optional<Message> take(std::vector<Message>& waiting, int source, int tag);
  /// Describes the first receive that got something else than the model gives.
  std::optional<std::string> find_error() const;

  /// Each source's are in the order in which it sends them.
  std::vector<Message> messages;
  std::deque<Receive> receives;
};

class ScriptRunner;

/// What one process is to do, and how far it has come.
struct Script {
  struct Step {
    std::string text;
    std::function<void(ScriptRunner&)> run;
  };

  /// Programs number their communicators.
  int world = 0;
  std::vector<Step> steps = {};

  std::optional<comm::ProcessId> process = std::nullopt;
  std::size_t steps_done = 0;
  double last_step_seconds = 0;
};

/// A job that can be run once. Its steps refer to it, so it stays in place.
struct Program {
  /// The scripts of the first world come first, and then those of each world that is spawned.
  std::deque<Script> scripts;
  /// The host of each rank of the first world.
  std::vector<int> hosts;
  /// By communicator and script.
  std::map<std::pair<int, int>, MatchingModel> matching_models;
  /// Results that differed from the model's.
  std::vector<std::string> errors;

  /// Returns the body of a world whose first script is `first`.
  Rank::Body body(int first);
  std::string listing() const;
};

/// A process that is following its script.
class ScriptRunner {
 public:
  ScriptRunner(Program& program, Rank& rank) : program_(program), rank_(rank) {}

  void follow(Script& script);

  Rank& rank() { return rank_; }
  void expect(bool holds, std::string_view what);

  void add(int number, const Communicator& communicator) { communicators_.emplace(number, communicator); }
  void add(int number, const Intercommunicator& link) { links_.emplace(number, link); }
  const Communicator& communicator(int number) const { return communicators_.at(number); }
  const Intercommunicator& link(int number) const { return links_.at(number); }
  const PointToPoint& either(int number) const;

  /// Keeps the buffer of a request in place.
  const Words& keep(Words data) { return buffers_.emplace_back(std::move(data)); }
  /// `status` is filled in when the request is retired.
  void defer(Request request, std::optional<Status>* status = nullptr);
  void retire_any();
  void retire_all();
  void poll_requests();
  /// Computes, for ever longer, between tries.
  void poll_until(const std::function<bool()>& done);

 private:
  void retire(std::size_t index);

  Program& program_;
  Rank& rank_;
  std::map<int, Communicator> communicators_;
  std::map<int, Intercommunicator> links_;
  std::deque<Words> buffers_;
  std::vector<std::optional<Status>*> statuses_;
  std::vector<Request> requests_;
};

}  // namespace rondo::sim
