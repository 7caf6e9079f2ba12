#pragma once

#include <span>
#include <string>
#include <vector>

#include "app_api/restart/deck_changes.hpp"

// The lists `checkpoint.allow_changes` and `checkpoint.allow_lost` say what a restart may change or do without.

namespace rondo::job {

/// Refuses an item of either list that names nothing in the deck. `earlier` is the deck of the run that is resumed, if
/// there is one. What that deck has or lists counts too, so a list may go on naming a key that has been removed.
void refuse_unknown_allowances(const std::shared_ptr<const detail::KeyValues>& values,
                               const std::shared_ptr<const detail::KeyValues>& earlier);

/// Returns the changes that take effect. Throws an `InputError` if any of them is not allowed, or if any other cannot
/// be made. `origin` is the file or folder of the earlier deck.
std::vector<Change> allowed_changes(std::vector<Change> changes, const Parameters& parameters, std::string_view origin);

bool allows_lost_history(const Parameters& parameters);

}  // namespace rondo::job
