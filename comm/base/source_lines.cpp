#include "comm/base/source_lines.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <csignal>

#include "topology/base/descriptor.hpp"

/// This is glibc's vfork by its other name. AddressSanitizer's wrapper of it crashes on a signal stack.
extern "C" [[gnu::returns_twice]] pid_t plain_vfork() noexcept asm("__vfork");

namespace rondo::comm {
namespace {

/// Starts addr2line, and returns its pid, or -1. It gets `object` as its input, since /proc/self/exe names another file
/// in the child.
pid_t start_addr2line(int object, int output, std::span<const std::uintptr_t> offsets) {
  std::array<std::array<char, 20>, max_offsets_per_lookup> numbers{};
  constexpr std::array options = {"addr2line", "--addresses", "--functions", "--inlines", "--exe=/proc/self/fd/0"};
  std::array<const char*, options.size() + max_offsets_per_lookup + 1> words{};
  std::ranges::copy(options, words.begin());
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    std::to_chars(numbers.at(i).data(), &numbers[i].back(), offsets[i], 16);
    words[options.size() + i] = numbers[i].data();
  }
  // Other variables could preload a library into it, or have it fetch symbols from the network.
  std::array<char*, 2> variables{};
  for (char** each = environ; each != nullptr && *each != nullptr; ++each) {
    if (std::string_view(*each).starts_with("LD_LIBRARY_PATH=")) variables[0] = *each;
  }

  // fork and the file actions of posix_spawn use malloc. The child of vfork shares this process's memory until exec,
  // so no signal handler may run in it.
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  const pid_t pid = plain_vfork();
  if (pid == 0) {
    // If the program has closed a standard stream, these may have its number.
    const int spare_output = fcntl(output, F_DUPFD, STDERR_FILENO + 1);
    dup2(fcntl(object, F_DUPFD, STDERR_FILENO + 1), STDIN_FILENO);
    dup2(spare_output, STDOUT_FILENO);
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    // The compiler's own addr2line is sure to read its tables. A system's may be too old.
    execve(RONDO_ADDR2LINE, const_cast<char**>(words.data()), variables.data());
    execvpe(words[0], const_cast<char**>(words.data()), variables.data());
    _exit(1);
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  return pid;
}

/// What does not fit into `room` is cut off. Returns nothing at the end of the input.
std::optional<std::string_view> read_line_into(std::span<char> room, int input) {
  std::size_t length = 0;
  for (char byte = 0; TEMP_FAILURE_RETRY(read(input, &byte, 1)) == 1;) {
    if (byte == '\n') return std::string_view(room.data(), length);
    if (length < room.size()) room[length++] = byte;
  }
  return std::nullopt;
}

/// `place` is "FILE:LINE", perhaps with a remark after it. Question marks stand for what is unknown.
SourceLine parse_source_line(std::size_t index, std::string_view function, std::string_view place) {
  SourceLine found{index, function == "??" ? "" : function};
  const std::size_t colon = place.rfind(':');
  if (colon == std::string_view::npos) return found;
  std::from_chars(place.data() + colon + 1, place.data() + place.size(), found.line);
  found.file = place.substr(0, colon);
  while (found.file.starts_with("./")) found.file.remove_prefix(2);
  return found;
}

/// For each offset, addr2line prints that number, and then two lines for each function. Returns the number of offsets.
std::size_t read_source_lines(int input, std::size_t offsets, const std::function<void(const SourceLine&)>& on_line) {
  std::array<char, 1024> first;
  std::array<char, 1024> second;
  std::size_t begun = 0;
  std::size_t answered = 0;
  while (const std::optional<std::string_view> text = read_line_into(first, input)) {
    if (text->starts_with("0x")) {
      ++begun;
    } else if (const auto place = read_line_into(second, input); place && begun > 0 && begun <= offsets) {
      on_line(parse_source_line(begun - 1, *text, *place));
      answered = begun;
    }
  }
  return answered;
}

}  // namespace

std::optional<ObjectOffset> find_object_of(std::uintptr_t address) {
  Dl_info names{};
  void* found = nullptr;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the unwinder gives addresses as numbers
  if (dladdr1(reinterpret_cast<void*>(address), &names, &found, RTLD_DL_LINKMAP) == 0) return std::nullopt;
  const auto& object = *static_cast<const link_map*>(found);
  return ObjectOffset{names.dli_fname, *object.l_name == '\0', address - object.l_addr, names.dli_sname};
}

void look_up_source_lines(const char* path, std::span<const std::uintptr_t> offsets,
                          const std::function<void(const SourceLine&)>& on_line) {
  std::size_t answered = 0;
  const Descriptor object(open(path, O_RDONLY | O_CLOEXEC));
  if (std::array<int, 2> ends{}; object && pipe2(ends.data(), O_CLOEXEC) == 0) {
    const Descriptor reader(ends[0]);
    const pid_t pid = start_addr2line(object.get(), Descriptor(ends[1]).get(), offsets);
    answered = read_source_lines(reader.get(), offsets.size(), on_line);
    if (pid > 0) TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0));
  }
  for (; answered < offsets.size(); ++answered) on_line({answered});
}

}  // namespace rondo::comm
