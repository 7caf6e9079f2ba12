#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "app_api/diagnostics/plasma_fields.hpp"

// The keys of several kinds of measurement are read in these ways.

namespace rondo::detail {

/// Splits a key's text as a deck splits a vector.
std::vector<std::string> items_in_key(const Parameters& parameters, const Key<std::string>& key);
std::vector<double> numbers_in_key(const Parameters& parameters, const Key<std::string>& key);

/// Returns the fields that the key names, or those of the solver if it is not given.
std::vector<MeasuredField> listed_fields(const Parameters& parameters, const Key<std::string>& key,
                                         const PlasmaFields& offered);

/// The key must be a multiple of the history's cadence. Without it, each row of the history counts.
std::int64_t steps_between_rows(const Parameters& parameters, const Key<std::int64_t>& key);

/// Refuses the key of a measurement whose columns begin with its name, if the other section has that name too.
void require_own_columns(const Parameters& parameters, const AnyKey& key, const std::string& name,
                         std::string_view other_section);

}  // namespace rondo::detail
