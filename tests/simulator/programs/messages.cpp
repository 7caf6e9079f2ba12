// The phases in which processes pass messages.

#include <fmt/format.h>

#include <array>

#include "tests/simulator/programs/generator.hpp"

namespace rondo::sim {

/// A few messages from one process to another, which may ask for them in another order.
void Generator::write_stream() {
  const Channel channel = any_channel();
  const int from = random_.below(channel.senders.size());
  const int to = random_.below(channel.size());
  const bool in_order = random_.chance(0.5);

  std::vector<MatchingModel::Message> waiting(random_.between(1, 5));
  for (MatchingModel::Message& message : waiting) {
    message = some_message(from, random_.below(3));
    write_send(channel, to, message, in_order);
  }
  while (!waiting.empty()) {
    const int tag = random_.chance(0.3) ? any_tag : waiting[in_order ? 0 : random_.below(waiting.size())].tag;
    write_receive(channel, to, from, tag, MatchingModel::take(waiting, from, tag)->count, true);
  }
}

/// Messages from several processes to one, which takes them from any source. A tag of their own, or else a barrier,
/// keeps it from taking those of a later phase.
void Generator::write_many_to_one() {
  const Channel channel = any_channel();
  const int to = random_.below(channel.size());
  const int tag = channel.is_communicator() && random_.chance(0.3) ? any_tag : ++last_number_;
  const int messages = random_.between(1, 6);
  std::size_t longest = 0;
  for (int i = 0; i < messages; ++i) {
    const int from = random_.below(channel.senders.size());
    const MatchingModel::Message message = some_message(from, tag == any_tag ? random_.below(3) : tag);
    write_send(channel, to, message, true);
    longest = std::max(longest, message.count);
  }
  for (int i = 0; i < messages; ++i) write_receive(channel, to, any_source, tag, longest, tag != any_tag);
  if (tag == any_tag) write_barrier(channel, false);
}

/// Something that one process does by itself.
void Generator::write_local_step() {
  const Channel channel = any_channel();
  const int script = channel.receivers[random_.below(channel.size())];
  switch (random_.below(may_poll_ ? 6 : 5)) {
    case 0: return add(script, "wait for any", &ScriptRunner::retire_any);
    case 1: return add(script, "wait for all", &ScriptRunner::retire_all);
    case 2:
      return add(script, "cancel a receive", [number = channel.number, tag = ++last_number_](ScriptRunner& runner) {
        runner.expect(runner.either(number).start_receive({}, any_source, tag).cancel(), "cancel");
      });
    case 5: return add(script, "poll all requests", &ScriptRunner::poll_requests);
    default: {
      const double seconds = random_.pick({1e-3, 1.0, 4.0}) * random_.fraction();
      add(script, fmt::format("compute for {:.3} s", seconds),
          [=](ScriptRunner& runner) { runner.rank().compute(seconds); });
    }
  }
}

MatchingModel::Message Generator::some_message(int source, int tag) {
  const std::size_t count = random_.below(random_.pick({2, 8, 8, 8, 300, 300, 1'000, 6'000}));
  return {source, tag, static_cast<std::uint64_t>(++last_number_), count};
}

void Generator::write_send(const Channel& channel, int to, const MatchingModel::Message& message, bool may_block) {
  const int script = channel.senders[message.source];
  program_.matching_models[{channel.number, channel.receivers[to]}].messages.push_back(message);
  const bool blocks = may_block && script != channel.receivers[to] && random_.chance(0.6);
  const bool synchronous = random_.chance(0.2);
  add(script,
      fmt::format("{}send{} of {} words to {} with tag {} on #{}", blocks ? "" : "start_",
                  synchronous ? "_synchronous" : "", message.count, to, message.tag, channel.number),
      [=, number = channel.number](ScriptRunner& runner) {
        const PointToPoint& via = runner.either(number);
        const Words& data = runner.keep(words(message.salt, message.count));
        if (blocks) return synchronous ? via.send_synchronous(data, to, message.tag) : via.send(data, to, message.tag);
        runner.defer(synchronous ? via.start_send_synchronous(data, to, message.tag)
                                 : via.start_send(data, to, message.tag));
      });
}

void Generator::write_receive(const Channel& channel, int at, int source, int tag, std::size_t count, bool may_defer) {
  enum class Way { receive, probe, try_probe, start_receive };
  constexpr std::array names{"receive", "probe and receive", "poll and receive", "start_receive"};
  const Way way = may_defer && random_.chance(0.4)   ? Way::start_receive
                  : may_poll_ && random_.chance(0.1) ? Way::try_probe
                                                     : random_.pick({Way::receive, Way::receive, Way::probe});
  MatchingModel::Receive& receive =
      program_.matching_models[{channel.number, channel.receivers[at]}].receives.emplace_back(
          MatchingModel::Receive{.source = source, .tag = tag, .data = Words(count + random_.below(2))});
  add(channel.receivers[at],
      fmt::format("{} from {} with tag {} on #{}", names[static_cast<int>(way)], source, tag, channel.number),
      [=, &receive, number = channel.number](ScriptRunner& runner) {
        const PointToPoint& via = runner.either(number);
        if (way == Way::start_receive)
          return runner.defer(via.start_receive(receive.data, source, tag), &receive.status);
        std::optional<Status> probed;
        if (way == Way::probe) probed = via.probe(source, tag);
        if (way == Way::try_probe) runner.poll_until([&] { return (probed = via.try_probe(source, tag)).has_value(); });
        const Status got = via.receive(receive.data, source, tag);
        runner.expect(!probed || (probed->source == got.source && probed->tag == got.tag && probed->bytes == got.bytes),
                      "probe");
        receive.status = got;
      });
}

}  // namespace rondo::sim
