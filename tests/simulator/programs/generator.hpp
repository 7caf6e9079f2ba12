#pragma once

#include "tests/simulator/programs/program.hpp"

namespace rondo::sim {

/// Writes a random program, one phase after another. A phase adds steps to the scripts of those who take part, and can
/// end once all earlier phases have, even if no message travels before its receive. So unless a deadlock is planted,
/// the program has none, whichever messages its wildcards match.
class Generator {
 public:
  /// Begins with a first world.
  Generator(Program& program, Random& random);

  void write_phases(int count);
  /// At least one process never gets past this phase.
  void plant_deadlock();
  /// No proof can include a process that polls.
  void forbid_polling() { may_poll_ = false; }
  void finish();

 private:
  /// A communicator, or one direction of an intercommunicator. Both lists hold scripts, by rank.
  struct Channel {
    int number;
    std::vector<int> senders;
    std::vector<int> receivers;

    bool is_communicator() const { return senders == receivers; }
    int size() const { return static_cast<int>(receivers.size()); }
  };

  using Run = std::function<void(ScriptRunner&)>;

  void add(int script, std::string text, Run run) {
    program_.scripts[script].steps.push_back({std::move(text), std::move(run)});
  }
  Channel any_channel() { return channels_[random_.below(channels_.size())]; }
  Channel any_communicator();
  std::vector<int> some_hosts(int count);

  // messages.cpp
  void write_stream();
  void write_many_to_one();
  void write_local_step();
  MatchingModel::Message some_message(int source, int tag);
  void write_send(const Channel& channel, int to, const MatchingModel::Message& message, bool may_block);
  void write_receive(const Channel& channel, int at, int source, int tag, std::size_t count, bool may_defer);

  // groups.cpp
  void write_barrier(const Channel& channel, bool may_defer);
  void write_collective();
  void write_split();
  Channel write_dup(const Channel& channel);
  void write_spawn();
  Channel add_world(int size);
  Channel add_communicator(const std::vector<int>& members);

  // deadlocks.cpp
  void plant_cycle(const Channel& channel);
  void plant_crossed_barriers(const Channel& channel);
  void plant_unmatched_receive(const Channel& channel, int at, int source);

  Program& program_;
  Random& random_;
  std::vector<Channel> channels_;
  int host_count_ = random_.between(1, 4);
  /// Serves for communicators, salts and tags that must be new.
  int last_number_ = 100;
  bool may_poll_ = true;
};

}  // namespace rondo::sim
