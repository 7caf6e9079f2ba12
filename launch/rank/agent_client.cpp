#include "launch/rank/agent_client.hpp"

#include <fmt/format.h>

#include "comm/fabric/hardware.hpp"
#include "comm/hangs/wait_graph.hpp"
#include "launch/os/descriptor_limit.hpp"
#include "launch/rank/self_launch.hpp"
#include "topology/machine/machine.hpp"

namespace rondo::launch {

AgentClient::AgentClient(Membership& membership, std::function<Failure(const std::exception&)> blame)
    : membership_(membership),
      blame_(std::move(blame)),
      connector_(loop_, static_cast<comm::ProcessId>(membership.info.rank), membership.info.world_info.settings) {}

void AgentClient::start(comm::Endpoint& endpoint) {
  endpoint_ = &endpoint;
  endpoint.engine().wait_reporter().report_to(&*this);
  if (!membership_.link) return;
  start_thread();
  // Opening libfabric changes the environment and the handlers of signals, which the program must not meet halfway.
  const WorldInfo& world = membership_.info.world_info;
  if (world.uses_network && comm::wants_fabric(world.settings.transports)) is_listening_.wait(false);
}

void AgentClient::start_thread() {
  readable_.emplace(loop_, checked(fcntl(membership_.link->descriptor(), F_DUPFD_CLOEXEC, 0), "watch the agent"));
  readable_->non_blocking(true);
  comm::asio::post(loop_, [this] { read_from_agent(); });
  thread_.emplace(loop_, [this](const std::exception& error) { send(blame_(error)); });
}

void AgentClient::send(const FromRank& message) {
  if (membership_.link) return membership_.link->send(message);
  if (const auto* progress = std::get_if<Progress>(&message)) console_.show_progress(progress->line);
  if (const auto* notice = std::get_if<Notice>(&message)) console_.report(notice->text);
  if (const auto* failure = std::get_if<Failure>(&message)) {
    console_.show_progress("");
    console_.report(failure->report);
  }
}

ToRank AgentClient::await_answer(const FromRank& request) {
  // The promise belongs to the service thread.
  auto promise = std::make_shared<std::promise<ToRank>>();
  std::future<ToRank> answer = promise->get_future();
  comm::asio::post(loop_, [this, promise, request] {
    answer_ = std::move(*promise);
    send(request);
  });
  return answer.get();
}

Spawned AgentClient::spawn(const SpawnRequest& request) {
  if (!membership_.link) {
    console_.show_progress("");
    membership_.link = start_own_agent(*membership_.node);
    start_thread();
  }
  return std::get<Spawned>(await_answer(request));
}

RetryAnswer AgentClient::ask(RetryRequest request) {
  request.rank = membership_.info.rank;
  return std::get<RetryAnswer>(await_answer(request));
}

int AgentClient::leave(const FromRank& message, int status) {
  const bool first = !leaving_.exchange(true);
  send(message);
  return membership_.self_started && membership_.link && first ? job_status_.get_future().get() : status;
}

void AgentClient::blocked(const comm::WaitReport& wait_report) {
  if (membership_.link) return send(wait_report);
  // A lone program has nobody to wait for, and nothing in flight.
  comm::WaitGraph graph{{{wait_report.process, wait_report}}, {}};
  graph.blocked.at(wait_report.process).wait_state.look_up_line();
  throw Error(describe_deadlock(graph, {wait_report.process}));
}

std::optional<comm::WaitQuery> AgentClient::take_query() {
  const std::scoped_lock lock(query_mutex_);
  return std::exchange(query_, std::nullopt);
}

void AgentClient::read_from_agent() {
  if (!membership_.link->read()) {
    if (membership_.self_started && membership_.info.local_rank == 0) {
      Console().report(fmt::format("the ranks on {} have lost their agent", topology::host_name()));
    }
    return receive(JobExit{exit_status::failure});
  }
  readable_->async_wait(comm::asio::posix::descriptor_base::wait_read,
                        [this](boost::system::error_code) { read_from_agent(); });
  while (const std::optional<ToRank> message = membership_.link->next()) {
    std::visit([this](const auto& each) { this->receive(each); }, *message);
  }
}

void AgentClient::receive(const RankInfo& /*info*/) { throw Error("the agent sent a second RankInfo"); }

void AgentClient::receive(const Listen& order) {
  allow_more_descriptors(comm::Connector::descriptors_for(membership_.info.world_info.processes));
  Listening message{membership_.info.rank};
  const comm::Transports allowed = membership_.info.world_info.settings.transports;
  if (allowed.verbs || allowed.fabric) open_device(order.secret, message);
  const auto look_up = [this](comm::ProcessId peer) { send(AddressRequest{membership_.info.rank, peer}); };
  // The processes that were spawned after this one were not counted above.
  const auto make_room = [own = membership_.info.world_info.group](comm::ProcessId peer) {
    if (peer >= own.at(own.size)) allow_more_descriptors(1);
  };
  message.port = connector_.listen(order.secret, order.ports, order.host, {look_up, make_room});
  send(message);
  is_listening_ = true;
  is_listening_.notify_one();
}

void AgentClient::open_device(const comm::Secret& secret, Listening& message) {
  const RankInfo& info = membership_.info;
  const comm::Transports allowed = info.world_info.settings.transports;
  const auto require_tcp = [allowed](const std::string& obstacle) {
    if (!allowed.tcp) throw Error(obstacle + "; with tcp in --transport, the job would go on over that");
  };
  const auto fall_back = [this, require_tcp](comm::FallbackReason obstacle, const std::string& what) {
    require_tcp(what);
    send(Notice{fmt::format("some pairs of ranks use TCP: on {}, {}", topology::host_name(), what),
                obstacle == comm::FallbackReason::shortage ? "shortage of RDMA" : "no path for RDMA"});
  };
  try {
    const int peers = std::max(1, info.world_info.processes - (allowed.shm ? info.local_size : 1));
    message.device = connector_.open_device(
        {membership_.node, info.local_rank, info.local_size, peers, info.local_cpus}, secret, fall_back);
  } catch (const Error& error) {
    require_tcp(message.why_no_rdma = error.what());
  }
}

void AgentClient::receive(const comm::WaitQuery& query) {
  const std::scoped_lock lock(query_mutex_);
  query_ = query;
  endpoint_->engine().waiter().wake_self();
}

void AgentClient::receive(const JobExit& job_exit) {
  if (!leaving_) exit_quietly(job_exit.status);
  loop_.stop();
  job_status_.set_value(job_exit.status);
}

}  // namespace rondo::launch
