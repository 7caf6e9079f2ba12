#include "launch/rank/restart_support.hpp"

#include <chrono>

#include "launch/rank/process.hpp"

namespace rondo::launch {
namespace {

AgentClient& own_agent() { return Runtime::Process::current()->agent(); }

}  // namespace

void report_checkpoint(std::int64_t saved_step) { own_agent().send(CheckpointReport{saved_step}); }

void report_results_folder(const std::filesystem::path& folder) {
  if (Runtime::Process::current()->world_info().settings.trace) own_agent().send(ResultsFolderOpened{absolute(folder)});
}

double steady_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

bool may_be_retried() { return own_agent().may_be_retried(); }

void keep_for_retries(const std::string& name, const std::function<std::string(off_t)>& piece_at) {
  if (!may_be_retried()) return;
  for (off_t offset = 0, count = 1; count > 0; offset += count) {
    std::string piece = piece_at(offset);
    count = std::ssize(piece);
    own_agent().ask({.keeps = true, .name = name, .offset = offset, .bytes = std::move(piece)});
  }
}

void keep_for_retries(const std::string& name, std::string_view text) {
  keep_for_retries(name, [&](off_t offset) { return std::string(text.substr(offset, bytes_per_piece)); });
}

bool recall_from_first_attempt(const std::string& name, const std::function<void(std::string_view)>& take) {
  if (!may_be_retried()) return false;
  for (off_t offset = 0;;) {
    const RetryAnswer answer = own_agent().ask({.name = name, .offset = offset});
    if (answer.bytes.empty()) return answer.is_kept;
    take(answer.bytes);
    offset += std::ssize(answer.bytes);
  }
}

std::optional<std::string> recall_from_first_attempt(const std::string& name) {
  std::string text;
  if (!recall_from_first_attempt(name, [&](std::string_view piece) { text += piece; })) return std::nullopt;
  return text;
}

}  // namespace rondo::launch
