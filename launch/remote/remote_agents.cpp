#include "launch/remote/remote_agents.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "launch/os/descriptor_limit.hpp"

namespace rondo::launch {
namespace {

/// Each login costs this machine a key exchange, and the site's directory a look-up.
constexpr std::size_t logins_at_once = 32;

/// This is for waits during which the event loop does not run.
void poll_until(double seconds, const std::function<bool()>& done) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  while (!done() && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

}  // namespace

RemoteAgents::RemoteAgents(asio::io_context& loop, const Options& options, Scheduler scheduler,
                           const comm::Secret& secret, OnLink on_link, OnFailure fail)
    : loop_(loop),
      on_link_(std::move(on_link)),
      fail_(std::move(fail)),
      ships_(options.ship),
      listener_(loop, options.comm.ports, secret,
                [this](const comm::HandshakePayload& agent_id) { return answer(agent_id.as<int>()); }),
      // An agent gives up well before the launcher does, so that its reasons are in the report.
      contact_{comm::local_addresses(options.interfaces), listener_.port(), secret, options.start_timeout_seconds / 2},
      settings_{.method = LoginMethod(options.rsh, scheduler, options.ship),
                .contact = contact_.text(),
                .timeout_seconds = options.start_timeout_seconds,
                .logged_in = [this] { begin_logins(); },
                .failed = [this](const Failure& failure) { give_up(failure); }},
      child_signals_(loop, {SIGCHLD}, [this](int /*signal*/) { poll_unlinked(); }) {}

RemoteAgents::~RemoteAgents() {
  std::ranges::for_each(logins_, &Login::abandon);
  auto oldest = logins_.begin();
  poll_until(exit_wait_seconds_, [&] {
    for (; oldest != logins_.end(); ++oldest) {
      oldest->poll();
      if (oldest->is_running()) return false;
    }
    return true;
  });
  std::for_each(oldest, logins_.end(), std::mem_fn(&Login::poll));
}

void RemoteAgents::start(std::span<const Target> targets, std::span<const Program> programs) {
  std::vector<std::vector<Target>> groups;
  for (const Target& target : targets) {
    const auto is_alike = [&](const auto& group) { return group[0].host.login_options == target.host.login_options; };
    const auto group = settings_.method.is_collective() ? std::ranges::find_if(groups, is_alike) : groups.end();
    (group != groups.end() ? *group : groups.emplace_back()).push_back(target);
  }
  // Each host has a link. Each helper has its output, and for a while its input.
  make_room_for_descriptors(targets.size() + 2 * groups.size() + comm::Listener::descriptors, targets.size(), "logins");
  const std::shared_ptr<ShippedFiles> shipped = ships_ ? std::make_shared<ShippedFiles>(programs) : nullptr;
  for (const std::vector<Target>& served : groups) {
    Login& login = logins_.emplace_back(loop_, settings_, served, shipped);
    not_begun_.push_back(&login);
    for (const Target& target : served) login_of_agent_[target.agent_id] = &login;
  }
  begin_logins();
}

void RemoteAgents::begin_logins() {
  std::erase_if(logging_in_, std::not_fn(&Login::is_logging_in));
  for (; !not_begun_.empty() && logging_in_.size() < logins_at_once; not_begun_.pop_front()) {
    not_begun_.front()->begin();
    logging_in_.push_back(not_begun_.front());
    unlinked_.push_back(not_begun_.front());
  }
}

/// Once its agents have connected, their links show the end of a login.
void RemoteAgents::poll_unlinked() {
  std::erase_if(unlinked_, std::mem_fn(&Login::is_linked));
  // A poll may begin further logins.
  std::ranges::for_each(std::vector(unlinked_), &Login::poll);
}

comm::Listener::Answer RemoteAgents::answer(int agent_id) {
  const auto [entry, started_by_others] = login_of_agent_.try_emplace(agent_id, nullptr);
  const bool expected = started_by_others || (entry->second != nullptr && entry->second->accept_agent(agent_id));
  if (!expected) return {comm::HandshakePayload(false)};
  return {comm::HandshakePayload(true), [this, agent_id](Descriptor link) {
            // The agent's last messages must outlive it, so only this end resets.
            comm::reset_on_close(link.get());
            on_link_(agent_id, std::move(link));
          }};
}

void RemoteAgents::give_up(const Failure& failure) {
  not_begun_.clear();
  std::ranges::for_each(logins_, &Login::abandon);
  asio::post(loop_, [this, failure] { fail_(failure); });
}

std::string RemoteAgents::final_output(int agent_id) const {
  const auto entry = login_of_agent_.find(agent_id);
  if (entry == login_of_agent_.end() || entry->second == nullptr) return "";
  Login& login = *entry->second;
  poll_until(0.25, [&] {
    login.poll();
    return login.has_ended(agent_id);
  });
  return login.final_output(agent_id);
}

}  // namespace rondo::launch
