#pragma once

#include <memory>
#include <string>

#include "launch/rank/foreign_launcher.hpp"

namespace rondo::launch {

/// A process management interface: the store of texts through which the tasks of a foreign launcher find one another.
class Pmi {
 public:
  virtual ~Pmi() = default;

  virtual int size() = 0;
  /// Which of the programs that `:` joins this task runs.
  virtual int part() = 0;

  /// No two tasks may put the same key.
  virtual void put(const std::string& key, const std::string& text) = 0;
  /// Waits for all tasks. What they have put can be read afterwards.
  virtual void fence() = 0;
  virtual std::string get(int owner, const std::string& key) = 0;
  virtual void finalize() = 0;
};

/// Connects to PMI or PMIx, whichever the launcher offers. Throws an `InputError` if it offers neither.
std::unique_ptr<Pmi> connect_to_pmi(const ForeignTask& task);

/// Loads libpmix, and returns the reason if it cannot.
std::string why_no_pmix();

/// Throws if the build or the host lacks libpmix.
std::unique_ptr<Pmi> connect_to_pmix(const ForeignTask& task);

}  // namespace rondo::launch
