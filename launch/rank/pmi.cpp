#include "launch/rank/pmi.hpp"

#include <boost/algorithm/hex.hpp>
#include <fmt/format.h>
#include <sys/socket.h>

#include <cstdlib>
#include <optional>

#include "launch/os/environment.hpp"

namespace rondo::launch {
namespace {

int pmi_number(const char* variable) {
  const int number = leading_number(variable_or(variable), -1);
  if (number < 0) throw InputError(fmt::format("environment: {} must be a number, as srun sets it", variable));
  return number;
}

/// Slurm's pmi2 plugin also speaks version 1.1, in which each request and answer is a line of key=value words.
class PmiSocket {
 public:
  /// Returns the value of `wanted` in the answer.
  std::string ask(std::string_view command, std::string_view arguments = "", std::string_view wanted = "cmd") const {
    const std::string request = fmt::format("cmd={}{}{}\n", command, arguments.empty() ? "" : " ", arguments);
    checked(TEMP_FAILURE_RETRY(send(socket_.get(), request.data(), request.size(), MSG_NOSIGNAL)), "write to PMI_FD");
    const std::string answer = read_line();
    const std::optional<std::string> value = field(answer, wanted);
    if (!value || field(answer, "rc").value_or("0") != "0")
      throw Error(fmt::format("the step's PMI server answered {} with: {}", command, answer));
    return *value;
  }

 private:
  std::string read_line() const {
    std::string line;
    for (char byte = 0; checked(TEMP_FAILURE_RETRY(read(socket_.get(), &byte, 1)), "read from PMI_FD") == 1;) {
      if (byte == '\n') return line;
      line += byte;
    }
    throw Error("the step's PMI server hung up; a task of srun can run only one Rondo program");
  }

  static std::optional<std::string> field(const std::string& line, std::string_view key) {
    const std::size_t at = (' ' + line).find(fmt::format(" {}=", key));
    if (at == std::string::npos) return std::nullopt;
    const std::size_t begin = at + key.size() + 1;
    return line.substr(begin, line.find(' ', begin) - begin);
  }

  Descriptor socket_{pmi_number("PMI_FD")};
};

std::string share_through_pmi_socket(std::string_view text) {
  // Slurm reads lines of at most 1,024 bytes.
  constexpr std::size_t piece_bytes = 256;
  const PmiSocket server;
  server.ask("init", "pmi_version=1 pmi_subversion=1");
  const std::string store = server.ask("get_my_kvsname", "", "kvsname");
  const auto key = [&](auto name) { return fmt::format("kvsname={} key=rondo-{}", store, name); };

  if (pmi_number("PMI_RANK") == 0) {
    server.ask("put", fmt::format("{} value={}", key("size"), text.size()));
    for (std::size_t at = 0; at < text.size(); at += piece_bytes) {
      const std::string digits = boost::algorithm::hex(std::string(text.substr(at, piece_bytes)));
      server.ask("put", fmt::format("{} value={}", key(at), digits));
    }
  }
  server.ask("barrier_in");

  std::string shared;
  const std::size_t size = std::stoul(server.ask("get", key("size"), "value"));
  while (shared.size() < size) shared += boost::algorithm::unhex(server.ask("get", key(shared.size()), "value"));
  server.ask("finalize");
  return shared;
}

}  // namespace

bool step_has_pmi() { return std::getenv("PMI_FD") != nullptr || std::getenv("PMIX_RANK") != nullptr; }

std::string share_through_pmi(std::string_view text_of_task_0) {
  return std::getenv("PMI_FD") != nullptr ? share_through_pmi_socket(text_of_task_0)
                                          : share_through_pmix(text_of_task_0);
}

}  // namespace rondo::launch
