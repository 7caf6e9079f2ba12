#include "launch/rank/service.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <cstdio>

#include "topology/machine.hpp"

namespace rondo::launch {
namespace {

/// Raises the soft limit as far as it will go towards this many more, so the program keeps as many as it had.
void allow_more_descriptors(std::int64_t count) {
  rlimit limit{};
  checked(getrlimit(RLIMIT_NOFILE, &limit), "read the limit on open files");
  limit.rlim_cur = std::min<rlim_t>(limit.rlim_cur + count, limit.rlim_max);
  checked(setrlimit(RLIMIT_NOFILE, &limit), "raise the limit on open files");
}

}  // namespace

Service::Service(Admission& admission, std::function<Failure(const std::exception&)> blame)
    : admission_(admission),
      blame_(std::move(blame)),
      connector_(loop_, static_cast<comm::ProcessId>(admission.welcome.rank), admission.welcome.cohort.settings) {}

void Service::start() {
  if (!admission_.link) return;
  readable_.emplace(loop_, checked(fcntl(admission_.link->descriptor(), F_DUPFD_CLOEXEC, 0), "watch the agent"));
  readable_->non_blocking(true);
  comm::asio::post(loop_, [this] { hear_agent(); });
  thread_.emplace(loop_, [this](const std::exception& error) { tell(blame_(error)); });
}

void Service::tell(const FromRank& news) {
  if (admission_.link) return admission_.link->tell(news);
  if (const auto* progress = std::get_if<Progress>(&news)) console_.show_progress(progress->line);
  if (const auto* failure = std::get_if<Failure>(&news)) {
    console_.show_progress("");
    console_.report(failure->report);
  }
}

Spawned Service::spawn(const SpawnRequest& request) {
  if (!admission_.link) {
    console_.show_progress("");
    admission_.link = start_own_agent(*admission_.node);
    start();
  }
  // The promise belongs to the service thread.
  auto promise = std::make_shared<std::promise<Spawned>>();
  std::future<Spawned> answer = promise->get_future();
  comm::asio::post(loop_, [this, promise, request] {
    spawned_ = std::move(*promise);
    tell(request);
  });
  return answer.get();
}

int Service::leave(const FromRank& news, int status) {
  const bool first = !leaving_.exchange(true);
  tell(news);
  return admission_.self_started && admission_.link && first ? dismissed_.get_future().get() : status;
}

void Service::hear_agent() {
  if (!admission_.link->read()) {
    if (admission_.self_started && admission_.welcome.local_rank == 0) {
      Console().report(fmt::format("the ranks on {} have lost their agent", topology::host_name()));
    }
    return receive(Dismissal{exit_status::failure});
  }
  readable_->async_wait(comm::asio::posix::descriptor_base::wait_read,
                        [this](boost::system::error_code) { hear_agent(); });
  while (const std::optional<ToRank> message = admission_.link->next()) {
    std::visit([this](const auto& each) { this->receive(each); }, *message);
  }
}

void Service::receive(const Welcome& /*welcome*/) { throw Error("the agent welcomed this rank twice"); }

void Service::receive(const Listen& order) {
  allow_more_descriptors(comm::Connector::descriptors_for(admission_.welcome.cohort.processes));
  tell(Listening{admission_.welcome.rank, connector_.listen(order.secret, order.ports)});
}

void Service::receive(const comm::Directory& more) {
  const comm::Group& own = admission_.welcome.cohort.group;
  allow_more_descriptors(std::ranges::count_if(
      more.contacts, [&](const comm::Contact& each) { return each.process >= own.at(own.size); }));
  connector_.learn(more);
}

void Service::receive(const Spawned& answer) { spawned_.set_value(answer); }

void Service::receive(const Dismissal& dismissal) {
  if (!leaving_) {
    std::fflush(stdout);
    std::_Exit(dismissal.status);
  }
  loop_.stop();
  dismissed_.set_value(dismissal.status);
}

}  // namespace rondo::launch
