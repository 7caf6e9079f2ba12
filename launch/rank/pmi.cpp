#include "launch/rank/pmi.hpp"

#include <boost/algorithm/hex.hpp>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "launch/os/environment.hpp"

namespace rondo::launch {
namespace {

/// PMI 1.1, as Flux's RFC 13 describes it. Each request and answer is a line of key=value words. Hydra and Flux speak
/// it, and so does Slurm's pmi2 plugin.
class PmiSocket final : public Pmi {
 public:
  PmiSocket(int socket, std::string_view launcher) : socket_(socket), launcher_(launcher) {
    checked(fcntl(socket, F_SETFD, FD_CLOEXEC), "take over PMI_FD");
    ask("init", "pmi_version=1 pmi_subversion=1");
    // A value has a mark, two digits for each byte, and a null. Slurm also limits the whole line to 1,024 bytes.
    piece_bytes_ = std::clamp((leading_number(ask("get_maxes", "", "vallen_max")) - 2) / 2, 1, 256);
    store_ = ask("get_my_kvsname", "", "kvsname");
  }

  int size() override { return leading_number(variable_or("PMI_SIZE")); }
  int part() override { return std::max(0, leading_number(ask("get_appnum", "", "appnum"))); }

  /// A piece that is not full ends the text. It may be empty, and a value may not, so each starts with a mark.
  void put(const std::string& key, const std::string& text) override {
    for (std::size_t at = 0; at <= text.size(); at += piece_bytes_)
      ask("put", fmt::format("{} value=x{}", piece(key, at), boost::algorithm::hex(text.substr(at, piece_bytes_))));
  }

  std::string get(int /*owner*/, const std::string& key) override {
    std::string text;
    for (std::size_t at = 0; at == text.size(); at += piece_bytes_)
      text += boost::algorithm::unhex(ask("get", piece(key, at), "value").substr(1));
    return text;
  }

  void fence() override { ask("barrier_in"); }
  void finalize() override { ask("finalize"); }

 private:
  std::string piece(const std::string& key, std::size_t offset) const {
    return fmt::format("kvsname={} key={}-{}", store_, key, offset);
  }

  /// Returns the value of `wanted` in the answer.
  std::string ask(std::string_view command, std::string_view arguments = "", std::string_view wanted = "cmd") const {
    const std::string request = fmt::format("cmd={}{}{}\n", command, arguments.empty() ? "" : " ", arguments);
    // A server that has hung up is noticed by the read.
    std::ignore = TEMP_FAILURE_RETRY(send(socket_.get(), request.data(), request.size(), MSG_NOSIGNAL));
    const std::string answer = read_line();
    const std::optional<std::string> value = field(answer, wanted);
    if (!value || field(answer, "rc").value_or("0") != "0")
      throw Error(fmt::format("the PMI server of {} answered {} with: {}", launcher_, command, answer));
    return *value;
  }

  /// The server sends nothing but the one answer.
  std::string read_line() const {
    std::string line;
    for (std::array<char, 1024> bytes; !line.ends_with('\n');) {
      const ssize_t count = TEMP_FAILURE_RETRY(read(socket_.get(), bytes.data(), bytes.size()));
      if (count <= 0)
        throw Error(fmt::format("the PMI server of {} hung up; one task can run only one Rondo program", launcher_));
      line.append(bytes.data(), count);
    }
    line.pop_back();
    return line;
  }

  static std::optional<std::string> field(const std::string& line, std::string_view key) {
    const std::size_t at = (' ' + line).find(fmt::format(" {}=", key));
    if (at == std::string::npos) return std::nullopt;
    const std::size_t begin = at + key.size() + 1;
    return line.substr(begin, line.find(' ', begin) - begin);
  }

  Descriptor socket_;
  std::string_view launcher_;
  std::string store_;
  std::size_t piece_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Pmi> connect_to_pmi(const ForeignTask& task) {
  // The variable outlives the descriptor where one launcher runs inside another.
  const int socket = leading_number(variable_or("PMI_FD"), -1);
  if (struct stat file = {}; fstat(socket, &file) == 0 && S_ISSOCK(file.st_mode))
    return std::make_unique<PmiSocket>(socket, task.launcher);
  if (std::getenv("PMIX_RANK") != nullptr) return connect_to_pmix(task);
  refuse_tasks(task, socket < 0 ? "without PMI" : "without PMI, whose descriptor in PMI_FD a script must leave open");
}

}  // namespace rondo::launch
