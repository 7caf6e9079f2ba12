#pragma once

#include <filesystem>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

namespace rondo::test {

struct Outcome {
  /// As a shell reports it: 128 + N for signal N.
  int status = 0;
  std::string out;
  std::string err;
};

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

/// A user's terminal in an empty folder, which is removed with it.
/// Rondo's programs and the tests' own are on its PATH, and $SOURCE is the checkout.
class Shell {
 public:
  Shell();
  Shell(const Shell&) = delete;
  Shell& operator=(const Shell&) = delete;
  ~Shell();

  const std::filesystem::path& folder() const { return folder_; }

  /// Runs a bash script to its end, with no input.
  Outcome run(std::string_view script) const;

  void write(const std::filesystem::path& file, std::string_view text) const;
  std::string read(const std::filesystem::path& file) const;

 private:
  std::filesystem::path root_;
  std::filesystem::path folder_;
};

std::vector<std::string> lines_of(const std::string& text);

}  // namespace rondo::test
