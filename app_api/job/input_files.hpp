#pragma once

#include <map>
#include <string>
#include <vector>

#include <rondo/communicator.hpp>

#include "app_api/job/command_line.hpp"
#include "app_api/keys/key_values.hpp"
#include "topology/base/descriptor.hpp"

namespace rondo::job {

/// Reads the deck and finds the files that it names. Only rank 0 needs to see them. In a job that may be retried, the
/// launcher keeps them as the first attempt has read them, and later attempts get them from there. All calls are
/// collective.
class InputFiles {
 public:
  InputFiles(Communicator world, const CommandLine& command) : world_(std::move(world)), command_(command) {}

  deck::Deck read_deck() const;
  /// A key gives the same file each time.
  detail::InputFile find(const deck::Entry& entry);
  /// A key that holds plain text may name an input too, or a file that the program writes, so a retry cannot give it a
  /// copy. This refuses a retry if such a file has changed.
  void require_same_files_behind_text(const detail::KeyValues& values) const;

 private:
  detail::InputFile find_on_disk(const deck::Entry& entry) const;
  detail::InputFile find_as_job_started(const deck::Entry& entry);

  Communicator world_;
  const CommandLine& command_;
  std::map<std::string, detail::InputFile> found_;
  /// These are copies in memory of the files that have changed on disk since the job started.
  std::vector<Descriptor> copies_;
};

}  // namespace rondo::job
