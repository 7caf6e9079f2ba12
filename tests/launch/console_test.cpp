#include "launch/report/console.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <pty.h>

#include "topology/base/descriptor.hpp"

namespace rondo::test {
namespace {

using namespace std::chrono_literals;
using launch::Console;
using launch::Stream;

/// Stands for the user's terminal, 10 columns wide, or for a log file.
class Screen {
 public:
  enum class Kind { terminal, log };

  explicit Screen(Kind kind) {
    std::array<int, 2> ends{};
    termios raw{};
    cfmakeraw(&raw);
    const winsize size{24, 10, 0, 0};
    checked(kind == Kind::terminal ? openpty(ends.data(), &ends[1], nullptr, &raw, &size) : pipe(ends.data()),
            "open a screen");
    reader_ = Descriptor(ends[0]);
    writer_ = Descriptor(ends[1]);
  }

  Console console(bool tag_lines = false) const { return Console(tag_lines, writer_.get(), writer_.get()); }

  std::string close_and_read() {
    writer_ = {};
    std::string text;
    for (char c = 0; ::read(reader_.get(), &c, 1) == 1;) text += c;
    return text;
  }

 private:
  Descriptor reader_;
  Descriptor writer_;
};

TEST(Console, ContinuesAnOpenLineOnlyForItsWriter) {
  Screen screen(Screen::Kind::log);
  Console console = screen.console(true);
  console.print(0, Stream::out, "one\ntw");
  console.print(0, Stream::out, "o\nthr");
  console.print(1, Stream::out, "four");
  console.report("five");
  EXPECT_EQ(screen.close_and_read(), "[0] one\n[0] two\n[0] thr\n[1] four\nrondo: five\n");
}

TEST(Console, KeepsProgressOnOneLineBelowTheOutputOfATerminal) {
  Screen screen(Screen::Kind::terminal);
  Console console = screen.console();
  console.show_progress("a");
  console.show_progress("3 µs and far too long");
  console.print(0, Stream::out, "text\n");
  console.show_progress("");
  EXPECT_EQ(screen.close_and_read(), "\r\x1b[Ka\r\x1b[K3 µs and \r\x1b[Ktext\n\r\x1b[K3 µs and \r\x1b[K");
}

TEST(Console, LogsProgressEverLessOften) {
  Screen screen(Screen::Kind::log);
  Console console = screen.console();
  for (auto time = 0ms; time < 1h; time += 100ms)
    console.show_progress(std::to_string(time.count()), Console::Clock::time_point(time));
  const std::string log = screen.close_and_read();
  EXPECT_TRUE(log.starts_with("0\n1000\n2300\n")) << log;
  EXPECT_NEAR(std::ranges::count(log, '\n'), 75, 5);
}

}  // namespace
}  // namespace rondo::test
