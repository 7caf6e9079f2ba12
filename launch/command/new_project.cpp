// `rondo new` copies the files of launch/new, with the project's name in place of @NAME@.

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "launch/command/verbs.hpp"
#include "launch/deck/text.hpp"
#include "launch/os/environment.hpp"
#include "launch/os/shell_words.hpp"
#include "topology/base/descriptor.hpp"

namespace rondo::launch::verbs {
namespace {

namespace fs = std::filesystem;

/// The name is that of a program, a deck and a CMake project, and none of those should need quotes.
std::string project_name(const fs::path& folder) {
  constexpr std::size_t longest = 64;
  std::string name = (fs::absolute(folder) / "").lexically_normal().parent_path().filename();
  const bool plain = std::ranges::all_of(name, [](char c) { return deck::is_word(c) || c == '-'; });
  if (name.empty() || name.size() > longest || !plain || name[0] == '-') {
    throw InputError(fmt::format(
        "command line: '{}' cannot name a project; use up to {} of A-Z, a-z, 0-9, _ and -, and do not start with -",
        name, longest));
  }
  return name;
}

/// The files of a new project, which are removed again unless all could be written.
class PartialProject {
 public:
  explicit PartialProject(fs::path folder) : folder_(std::move(folder)) {
    std::error_code error;
    if (exists(symlink_status(folder_, error)) && !(is_directory(folder_, error) && is_empty(folder_, error))) {
      throw InputError(
          fmt::format("{} is there already, and is not an empty folder; nothing was written, so choose "
                      "another name",
                      folder_.string()));
    }
    if (create_directories(folder_, error)) made_.push_back(folder_);
    if (error) throw Error(fmt::format("cannot make the folder {}: {}", folder_.string(), error.message()));
  }
  PartialProject(const PartialProject&) = delete;
  PartialProject& operator=(const PartialProject&) = delete;
  ~PartialProject() {
    for (std::error_code ignored; !made_.empty(); made_.pop_back()) remove(made_.back(), ignored);
  }

  void add(const std::string& name, std::string_view text) {
    const fs::path file = folder_ / name;
    const std::string action = "write " + file.string();
    const Descriptor output(checked(open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0666), action));
    made_.push_back(file);
    while (!text.empty()) text.remove_prefix(checked(write(output.get(), text.data(), text.size()), action));
  }

  void keep() { made_.clear(); }

 private:
  fs::path folder_;
  std::vector<fs::path> made_;
};

void print_next_steps(const fs::path& folder, const std::string& name) {
  // A path by which this program was started may not hold in another folder.
  const bool is_on_path = std::string_view(program_invocation_name) == "rondo";
  fmt::print(
      "Wrote {0}.cpp, {0}.inp and CMakeLists.txt in {1}. To build, run and plot:\n"
      "  cd {2}\n"
      "  cmake -B build -DRondo_ROOT={3}\n"
      "  cmake --build build\n"
      "  {4} run {0}.inp\n"
      "  {4} plot {0}.out\n",
      name, folder.string(), quoted_if_needed(folder), quoted_if_needed(installation()),
      is_on_path ? "rondo" : quoted_if_needed(own_executable()));
}

}  // namespace

int new_project(const CommandLine& line) {
  if (line.operands.size() != 1 || line.operands[0].empty()) {
    throw InputError("command line: give the project one name, as in: rondo new plate");
  }
  const fs::path folder = line.operands[0];
  const std::string name = project_name(folder);
  const fs::path originals = installation() / "share/rondo/new";
  if (!is_directory(originals)) {
    throw Error(fmt::format("there is no {}; a Rondo built with RONDO_FRAMEWORK=OFF cannot make simulations",
                            originals.string()));
  }

  PartialProject project(folder);
  for (const auto& [original, copy] : {std::pair<std::string, std::string>{"CMakeLists.txt.in", "CMakeLists.txt"},
                                       {"gitignore", ".gitignore"},
                                       {"simulation.cpp", name + ".cpp"},
                                       {"simulation.inp", name + ".inp"}}) {
    std::string text = deck::read_text(originals / original);
    deck::replace_all(text, "@NAME@", name);
    project.add(copy, text);
  }
  project.keep();
  print_next_steps(folder, name);
  return 0;
}

}  // namespace rondo::launch::verbs
