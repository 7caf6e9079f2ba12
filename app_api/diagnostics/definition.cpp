#include "app_api/diagnostics/definition.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include <rondo/error.hpp>

#include "app_api/job/job_state.hpp"
#include "launch/deck/text.hpp"

namespace rondo::detail {
namespace {

/// A checkpoint keeps the rows of a removed measurement and not its definition, so only the file of axes tells.
bool has_rows_with_other_axes(Job::State& state, const std::string& array) {
  if (!state.resumes_table(array)) return false;
  const std::string file = fmt::format("{}/{}.csv", job::axes_folder, array);
  std::string earlier;
  if (!std::getline(std::ifstream(state.results_path() / file), earlier, '\0')) return false;
  std::string now = state.history().new_axes().at(file);
  for (std::string* const text : {&earlier, &now}) std::erase_if(*text, deck::is_blank);
  return earlier != now;
}

}  // namespace

Definition keep_definition(Checkpoint& checkpoint, const std::string& section, const std::string& text) {
  const std::string name = section + ".definition";
  if (!checkpoint.holds(name)) return Definition::absent;
  std::string kept = text;
  checkpoint.keep(name, kept);
  return kept == text ? Definition::same : Definition::changed;
}

void keep_axes(Job& job, Checkpoint& checkpoint, const std::string& section, const std::string& text,
               std::span<const std::string> arrays) {
  const Definition definition = keep_definition(checkpoint, section, text);
  if (definition == Definition::same) return;
  const auto differs = [&](const std::string& array) { return has_rows_with_other_axes(Job::State::of(job), array); };
  if (definition == Definition::absent && job.world().allreduce(std::ranges::count_if(arrays, differs)) == 0) return;
  throw InputError("cannot resume: " + section +
                   " had other bins or points, and its earlier rows would not fit the new ones; give it another name");
}

}  // namespace rondo::detail
