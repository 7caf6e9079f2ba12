#pragma once

#include "topology/base/descriptor.hpp"

// These keep a program's set-up from leaving traces when `--check` runs it.

namespace rondo::job {

/// From now on this thread, and those that it starts, can change no file outside /dev and /proc. It does nothing on a
/// kernel without Landlock.
void forbid_writing_files();

/// Discards what is written to a standard stream while it lives.
class MutedStream {
 public:
  explicit MutedStream(int stream);
  MutedStream(const MutedStream&) = delete;
  MutedStream& operator=(const MutedStream&) = delete;
  ~MutedStream();

 private:
  int stream_;
  Descriptor original_;
};

}  // namespace rondo::job
