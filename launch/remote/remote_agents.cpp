#include "launch/remote/remote_agents.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "launch/os/descriptor_budget.hpp"

namespace rondo::launch {
namespace {

/// Each costs this machine a key exchange, and the site's directory a look-up.
constexpr int logins_at_once = 32;

/// For use where the event loop does not run.
void poll_until(double seconds, const std::function<bool()>& done) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  while (!done() && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

}  // namespace

RemoteAgents::RemoteAgents(asio::io_context& loop, const Options& options, Scheduler scheduler,
                           const comm::Secret& secret, Events events)
    : loop_(loop),
      events_(std::move(events)),
      ships_(options.ship),
      listener_(loop, options.comm.ports, secret,
                [this](const comm::HandshakePayload& node) { return answer(node.as<int>()); }),
      // An agent gives up well before the launcher does, so that its reasons are in the report.
      ticket_{comm::local_addresses(options.interfaces), listener_.port(), secret, options.start_timeout_seconds / 2},
      terms_{.method = LoginMethod(options.rsh, scheduler),
             .ticket = ticket_.text(),
             .timeout_seconds = options.start_timeout_seconds,
             .admitted = [this] { begin_logins(); },
             .failed = [this](const Failure& failure) { give_up(failure); }},
      child_signals_(loop, {SIGCHLD}, [this](int /*signal*/) { std::ranges::for_each(logins_, &Login::poll); }) {}

RemoteAgents::~RemoteAgents() {
  std::ranges::for_each(logins_, &Login::abandon);
  poll_until(parting_seconds_, [this] {
    std::ranges::for_each(logins_, &Login::poll);
    return std::ranges::none_of(logins_, &Login::is_running);
  });
}

void RemoteAgents::start(std::span<const Target> targets, std::span<const std::string> command) {
  // Each host has a link and its helper's output, and for a while its input.
  make_room_for_descriptors(3 * targets.size() + comm::Listener::descriptors, targets.size(), "logins");
  const std::shared_ptr<ShippedFiles> cargo = ships_ ? std::make_shared<ShippedFiles>(command) : nullptr;
  const std::size_t per_login = terms_.method.is_collective() ? targets.size() : 1;
  for (std::size_t first = 0; first < targets.size(); first += per_login) {
    const std::span<const Target> served = targets.subspan(first, per_login);
    Login& login = logins_.emplace_back(loop_, terms_, served, cargo);
    not_begun_.push_back(&login);
    for (const Target& target : served) login_of_node_[target.node] = &login;
  }
  begin_logins();
}

void RemoteAgents::begin_logins() {
  while (!not_begun_.empty() && std::ranges::count_if(logins_, &Login::awaits_admission) < logins_at_once) {
    not_begun_.front()->begin();
    not_begun_.pop_front();
  }
}

comm::Listener::Answer RemoteAgents::answer(int node) {
  const auto [entry, started_by_others] = login_of_node_.try_emplace(node, nullptr);
  const bool expected = started_by_others || (entry->second != nullptr && entry->second->take_call(node));
  if (!expected) return {comm::HandshakePayload(false)};
  return {comm::HandshakePayload(true), [this, node](Descriptor link) { events_.linked(node, std::move(link)); }};
}

void RemoteAgents::give_up(const Failure& failure) {
  not_begun_.clear();
  std::ranges::for_each(logins_, &Login::abandon);
  asio::post(loop_, [this, failure] { events_.failed(failure); });
}

std::string RemoteAgents::last_words(int node) const {
  const auto entry = login_of_node_.find(node);
  if (entry == login_of_node_.end() || entry->second == nullptr) return "";
  Login& login = *entry->second;
  poll_until(0.25, [&] {
    login.poll();
    return login.has_ended(node);
  });
  return login.last_words(node);
}

}  // namespace rondo::launch
