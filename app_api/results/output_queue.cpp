#include "app_api/results/output_queue.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "app_api/files/checksum.hpp"
#include "app_api/keys/job_keys.hpp"
#include "comm/api/internals.hpp"
#include "launch/rank/restart_support.hpp"
#include "topology/machine/cgroups.hpp"

namespace rondo::job {
namespace {

using OutputClock = std::chrono::steady_clock;

constexpr std::size_t most_pending_files = 4;
/// Writing so little takes about as long as beginning the file, so the run might as well have it safe at once.
constexpr std::int64_t bytes_of_small_file = 1 << 20;
/// Ranks that wait for the one that has failed take up to 1.5 s for each file. Others may compute for any time.
constexpr std::chrono::seconds wait_after_error(10);

/// What some ranks say of their parts of a file. A sum has the failure of the lowest rank.
struct PartsReport {
  storage::PartialCrc crc;
  int error = 0;
  int rank = 0;
  std::array<char, 72> host{};

  friend PartsReport operator+(const PartsReport& left, const PartsReport& right) {
    PartsReport sum = left.error != 0 ? left : right;
    sum.crc = left.crc + right.crc;
    return sum;
  }
};

std::size_t buffer_bytes(const Runtime& runtime, const Parameters& parameters) {
  if (parameters.has(job_keys.buffer_mib)) return static_cast<std::size_t>(parameters[job_keys.buffer_mib]) << 20;
  return static_cast<std::size_t>(std::min(0x1p28, topology::memory_limit().bytes / 16 / runtime.local_size()));
}

template <class T>
bool is_ready(const std::future<T>& future) {
  return future.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

}  // namespace

struct OutputQueue::File {
  enum class Stage { writing, reducing, publishing, confirming };

  OutputKind kind = OutputKind::snapshot;
  std::int64_t step = 0;
  Stage stage = Stage::writing;
  OutputClock::time_point start = OutputClock::now();
  std::filesystem::path path_here;
  std::future<storage::WriteQueue::Outcome> written;
  PartsReport report;
  Request request;

  // Only rank 0 has these. The folder is a handle of its own, since another thread publishes the file.
  std::optional<storage::Folder> folder;
  std::optional<storage::PartialFile> partial;
  std::future<bool> published;

  /// Returns false if someone has taken the file away.
  bool publish(int checkpoints_kept) {
    if (!partial->is_in_place()) return false;
    if (kind == OutputKind::checkpoint) {
      write_start_of(*partial, storage::preamble_start(report.crc.value_from(storage::first_checked_byte)));
    }
    partial->publish();
    if (kind == OutputKind::checkpoint) storage::remove_old_checkpoints(*folder, step, checkpoints_kept);
    return true;
  }
};

OutputQueue::OutputQueue(const Runtime& runtime, const Parameters& parameters, ResultFiles& files)
    : runtime_(runtime), parameters_(parameters), files_(files) {}

OutputQueue::~OutputQueue() {
  if (ranks_) comm::Internals::on_long_wait(*ranks_, {});
  try {
    for (const auto end = OutputClock::now() + wait_after_error; !pending_.empty() && OutputClock::now() < end;) {
      poll();
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the error that ends the run comes first
  }
  // The launcher is about to kill rank 0, which then cannot remove the files.
  for (const std::unique_ptr<File>& file : pending_) {
    if (!file->partial && file->stage != File::Stage::confirming) unlink(file->path_here.c_str());
  }
}

void OutputQueue::add(OutputKind kind, storage::StepFolder& steps, std::int64_t step,
                      const std::function<void(storage::FileWriter&)>& fill) {
  const Communicator& world = runtime_.world();
  const bool is_checkpoint = kind == OutputKind::checkpoint;
  if (!ranks_) {
    ranks_ = world.dup();
    writes_.emplace(buffer_bytes(runtime_, parameters_));
    comm::Internals::on_long_wait(world, [this] { return poll_inside_wait(); });
  }
  finish_all_but(most_pending_files - 1);
  // The disk needs room for only one checkpoint more than it keeps.
  const auto is_of_checkpoint = [](const auto& file) { return file->kind == OutputKind::checkpoint; };
  while (is_checkpoint && std::ranges::any_of(pending_, is_of_checkpoint)) retire_oldest(true);

  auto file = std::make_unique<File>();
  file->kind = kind;
  file->step = step;
  if (world.rank() == 0) {
    files_.repair();
    file->folder = steps.open_for_writing(files_.folder()).duplicate();
    file->partial.emplace(*file->folder, storage::file_name_of_step(step));
  }
  storage::FileWriter writer(world, *writes_, file->partial ? &*file->partial : nullptr, is_checkpoint);
  fill(writer);
  file->path_here = writer.path_here();
  file->written = writer.close();
  pending_.push_back(std::move(file));

  latest_kind_ = kind;
  has_had_large_file_ = has_had_large_file_ || writer.bytes_of_arrays() > bytes_of_small_file;
  if (!has_had_large_file_) finish();
}

void OutputQueue::poll() {
  while (!pending_.empty() && retire_oldest(false)) {
  }
}

bool OutputQueue::poll_inside_wait() noexcept {
  if (pending_.empty() || is_retiring_ || failure_) return false;
  try {
    poll();
  } catch (...) {  // NOLINT(bugprone-empty-catch): it has been kept, and the end of the step throws it
  }
  return true;
}

void OutputQueue::finish_all_but(std::size_t count) {
  while (pending_.size() > count) retire_oldest(true);
}

bool OutputQueue::retire_oldest(bool waits) {
  // A program that catches the error must not finish as if it had the file.
  if (failure_) std::rethrow_exception(failure_);
  is_retiring_ = true;
  bool is_done = false;
  try {
    is_done = advance(*pending_.front(), waits);
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
  is_retiring_ = false;
  if (is_done) pending_.pop_front();
  return is_done;
}

bool OutputQueue::advance(File& file, bool waits) {
  using Stage = File::Stage;
  if (file.stage == Stage::writing) {
    if (!waits && !is_ready(file.written)) return false;
    start_reduction(file);
    file.stage = Stage::reducing;
  }
  if (file.stage == Stage::reducing) {
    if (!waits && !file.request.test()) return false;
    file.request.wait();
    if (file.partial) start_publishing(file);
    file.stage = Stage::publishing;
  }
  if (file.stage == Stage::publishing) {
    if (file.partial) {
      if (!waits && !is_ready(file.published)) return false;
      end_publishing(file, waits);
    }
    file.request = ranks_->start_barrier();
    file.stage = Stage::confirming;
  }
  if (!waits && !file.request.test()) return false;
  file.request.wait();
  return true;
}

void OutputQueue::start_reduction(File& file) {
  static constexpr Sum sum;
  const storage::WriteQueue::Outcome outcome = file.written.get();
  longest_seconds_ = std::max(longest_seconds_, std::chrono::duration<double>(outcome.end - file.start).count());
  file.report = {.crc = outcome.crc, .error = outcome.error, .rank = ranks_->rank()};
  runtime_.host().copy(file.report.host.data(), file.report.host.size() - 1);
  file.request = std::invoke(comm::Internals::start_allreduce, *ranks_, SendView(file.report), ReceiveView(file.report),
                             detail::Reduction::of<PartsReport>(sum), Caller::current());
}

void OutputQueue::start_publishing(File& file) {
  if (const PartsReport& report = file.report; report.error != 0) {
    const std::string where =
        report.rank == 0 ? "" : fmt::format(", for rank {} on {}", report.rank, report.host.data());
    throw Error(
        fmt::format("cannot {}: {}{}", file.partial->what(), std::generic_category().message(report.error), where));
  }
  files_.results.repair();
  file.published = std::async(std::launch::async, &File::publish, &file, parameters_[job_keys.checkpoints_kept]);
}

void OutputQueue::end_publishing(File& file, bool is_awaited) {
  if (file.published.get()) {
    if (file.kind == OutputKind::checkpoint) launch::report_checkpoint(file.step);
    return;
  }
  // The run goes on as if the file had been removed just after it got its name, unless it may be about to stop.
  const std::string loss = fmt::format("cannot {}: it was removed while it was written", file.partial->what());
  if (file.kind == OutputKind::checkpoint && is_awaited) throw Error(loss);
  fmt::print(stderr, "warning: {}\n", loss);
}

double OutputQueue::longest_seconds() const {
  if (pending_.empty() || pending_.front()->stage != File::Stage::writing) return longest_seconds_;
  return std::max(longest_seconds_,
                  std::chrono::duration<double>(OutputClock::now() - pending_.front()->start).count());
}

}  // namespace rondo::job
