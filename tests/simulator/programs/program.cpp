#include "tests/simulator/programs/program.hpp"

#include <fmt/format.h>

namespace rondo::sim {

Words words(std::uint64_t salt, std::size_t count) {
  Words data(count);
  for (std::size_t i = 0; i < count; ++i) data[i] = (salt << 20 | i) * 0x9e37'79b9'7f4a'7c15 >> 1;
  return data;
}

std::optional<MatchingModel::Message> MatchingModel::take(std::vector<Message>& waiting, int source, int tag) {
  const auto oldest = std::ranges::find_if(
      waiting, [&](const Message& each) { return each.source == source && (tag == any_tag || each.tag == tag); });
  if (oldest == waiting.end()) return std::nullopt;
  const Message message = *oldest;
  waiting.erase(oldest);
  return message;
}

std::optional<std::string> MatchingModel::find_error() const {
  std::vector<Message> waiting = messages;
  for (const Receive& receive : receives) {
    // What later receives should get depends on the choice that this one never showed.
    if (!receive.status && receive.source == any_source) break;
    const auto due = take(waiting, receive.source == any_source ? receive.status->source : receive.source, receive.tag);
    if (!receive.status) continue;
    const Status got = *receive.status;
    if (due && got.source == due->source && got.tag == due->tag &&
        std::ranges::equal(std::span(receive.data).first(got.count<std::uint64_t>()), words(due->salt, due->count))) {
      continue;
    }
    return fmt::format("a receive from {} with tag {} got the wrong message: {} bytes from {} with tag {}",
                       receive.source, receive.tag, got.bytes, got.source, got.tag);
  }
  return std::nullopt;
}

Rank::Body Program::body(int first) {
  return [this, first](Rank& rank) { ScriptRunner(*this, rank).follow(scripts[first + rank.world().rank()]); };
}

std::string Program::listing() const {
  std::string text;
  for (const Script& script : scripts) {
    text += script.process ? fmt::format("\nprocess {}:", index_of(*script.process)) : "\nnever started:";
    for (std::size_t i = 0; i < script.steps.size(); ++i) {
      text += fmt::format("\n {} {}", i == script.steps_done ? '>' : ' ', script.steps[i].text);
    }
  }
  return text;
}

void ScriptRunner::follow(Script& script) {
  script.process = rank_.id();
  add(script.world, rank_.world());
  for (const Script::Step& step : script.steps) {
    step.run(*this);
    ++script.steps_done;
    script.last_step_seconds = rank_.now();
  }
}

void ScriptRunner::expect(bool holds, std::string_view what) {
  if (!holds) program_.errors.push_back(fmt::format("{} went wrong on process {}", what, index_of(rank_.id())));
}

const PointToPoint& ScriptRunner::either(int number) const {
  if (links_.contains(number)) return link(number);
  return communicator(number);
}

void ScriptRunner::defer(Request request, std::optional<Status>* status) {
  requests_.push_back(std::move(request));
  statuses_.push_back(status);
}

void ScriptRunner::retire_any() {
  if (const std::size_t index = wait_any(requests_); index < requests_.size()) retire(index);
}

void ScriptRunner::retire_all() {
  for (std::size_t index = 0; index < requests_.size(); ++index) retire(index);
}

void ScriptRunner::poll_requests() {
  poll_until([this] { return std::ranges::all_of(requests_, &Request::test); });
}

void ScriptRunner::poll_until(const std::function<bool()>& done) {
  for (double seconds = 10e-6; !done(); seconds = std::min(2 * seconds, 1.0)) rank_.compute(seconds);
}

void ScriptRunner::retire(std::size_t index) {
  if (!requests_[index].pending()) return;
  const Status status = requests_[index].wait();
  if (statuses_[index] != nullptr) *statuses_[index] = status;
}

}  // namespace rondo::sim
