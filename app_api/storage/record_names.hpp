#pragma once

#include <set>
#include <string>
#include <string_view>

namespace rondo::storage {

/// Gives the members of one group of a snapshot distinct names, made of the letters, digits and _ that openPMD allows.
/// A name that is made of those stays as it is.
class RecordNames {
 public:
  /// `offered` has all that the group might hold, so that a record's name does not depend on what the deck selects.
  /// `reserved` has the records that openPMD itself puts there.
  explicit RecordNames(std::set<std::string> offered = {}, std::set<std::string> reserved = {})
      : offered_(std::move(offered)), taken_(std::move(reserved)) {}

  /// Returns the record's name for `name`, or for the part of it that `suffix` stands for. Throws if that comes twice.
  std::string add(const std::string& name, const std::string& suffix = "");

 private:
  std::set<std::string> offered_;
  std::set<std::string> taken_;
  std::set<std::pair<std::string, std::string>> added_;
};

}  // namespace rondo::storage
