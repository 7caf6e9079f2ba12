#pragma once

#include <string>
#include <string_view>

namespace rondo::launch {

/// `share_through_pmi` for a step with PMIx. Only this loads libpmix, and it throws if the build or machine lacks that.
std::string share_through_pmix(std::string_view text_of_task_0);

}  // namespace rondo::launch
