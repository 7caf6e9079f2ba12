#include "launch/rank/supervisor.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/socket.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <sstream>

#include "launch/rank_status.hpp"
#include "launch/wire.hpp"
#include "topology/hardware.hpp"

namespace rondo::launch {
namespace {

class AgentSupervisor final : public Supervisor {
 public:
  explicit AgentSupervisor(const std::string& descriptors) {
    int link = -1;
    int memory = -1;
    std::istringstream(descriptors) >> link >> memory;
    // A program that this one starts is no rank of the job.
    unsetenv(agent_variable);
    if (fcntl(link, F_SETFD, FD_CLOEXEC) != 0 || fcntl(memory, F_SETFD, FD_CLOEXEC) != 0) {
      throw Error(
          fmt::format("the descriptors in {}=\"{}\" are closed; a script that starts a rank must leave them open",
                      agent_variable, descriptors));
    }
    link_ = Descriptor(link);
    memory_ = Descriptor(memory);

    // Standard output is a pipe, where whole blocks would be held back, and lost if the job were stopped. The buffer is
    // there because the C library heeds the new mode of a stream already in use only if it is given one.
    static std::array<char, BUFSIZ> line_buffer;
    std::setvbuf(stdout, line_buffer.data(), _IOLBF, line_buffer.size());
  }

  Admission join() override {
    tell(Hello{std::string(version), topology::host_name(), getpid()});
    const Welcome welcome = std::get<Welcome>(receive());
    return {welcome, std::make_shared<comm::NodeMemory>(std::move(memory_))};
  }

  void tell(const FromRank& news) override {
    const std::string frame = wire::encode(news);
    for (std::string_view rest = frame; !rest.empty();) {
      rest.remove_prefix(
          checked(TEMP_FAILURE_RETRY(send(link_.get(), rest.data(), rest.size(), MSG_NOSIGNAL)), "reach the agent"));
    }
  }

  bool outlives_rank() const override { return true; }

 private:
  ToRank receive() {
    for (std::array<char, 256> bytes;;) {
      if (const std::optional<ToRank> message = decoder_.next()) return *message;
      const std::size_t count =
          checked(TEMP_FAILURE_RETRY(recv(link_.get(), bytes.data(), bytes.size(), 0)), "hear the agent");
      if (count == 0) throw Error("the agent has gone");
      decoder_.feed({bytes.data(), count});
    }
  }

  Descriptor link_;
  Descriptor memory_;
  wire::Decoder<ToRank> decoder_;
};

class LoneSupervisor final : public Supervisor {
 public:
  ~LoneSupervisor() override { console_.show_progress(""); }

  Admission join() override {
    const topology::Machine machine = topology::Hardware().machine();
    auto node = std::make_shared<comm::NodeMemory>();
    node->enrol(comm::ProcessId{0});
    node->load().live_ranks = 1;
    node->load().usable_cpus = static_cast<int>(topology::cpus_of(machine.cores).size());
    return {{.cores = machine.slots(),
             .status = node->allocate(sizeof(RankStatus)),
             .crash_latch = node->allocate(sizeof(CrashLatch))},
            node};
  }

  void tell(const FromRank& news) override {
    if (const auto* progress = std::get_if<Progress>(&news)) console_.show_progress(progress->line);
    if (const auto* failure = std::get_if<Failure>(&news)) {
      console_.show_progress("");
      console_.report(failure->report);
    }
  }

  bool outlives_rank() const override { return false; }

 private:
  Console console_;
};

}  // namespace

std::unique_ptr<Supervisor> find_supervisor() {
  if (const char* descriptors = std::getenv(agent_variable)) return std::make_unique<AgentSupervisor>(descriptors);
  return std::make_unique<LoneSupervisor>();
}

}  // namespace rondo::launch
