// Groups of processes.

#include <algorithm>
#include <unordered_set>

#include "app_api/mpi/objects/call.hpp"

namespace rondo::mpi {
namespace {

using Range = int[3];

comm::ProcessId member_of(const Group& group, int rank) {
  if (rank < 0 || rank >= std::ssize(group))
    refuse(MPI_ERR_RANK, "there is no rank {} in a group of {}", rank, group.size());
  return group[rank];
}

/// Returns the members of `group` that are, or are not, in `others`.
Group filter(Group group, const Group& others, bool keeps_others) {
  const std::unordered_set<comm::ProcessId> set(others.begin(), others.end());
  std::erase_if(group, [&](comm::ProcessId process) { return set.contains(process) != keeps_others; });
  return group;
}

Group join(Group first, const Group& second) {
  std::ranges::copy(difference(second, first), std::back_inserter(first));
  return first;
}

Group pick(const Group& group, std::span<const int> ranks) {
  Group picked(ranks.size());
  std::ranges::transform(ranks, picked.begin(), [&](int rank) { return member_of(group, rank); });
  if (std::unordered_set(picked.begin(), picked.end()).size() != picked.size())
    refuse(MPI_ERR_RANK, "a rank is listed twice");
  return picked;
}

Group pick(const Group& group, std::span<const Range> ranges) {
  std::vector<int> ranks;
  for (const auto& [first, last, step] : ranges) {
    if (step == 0) refuse(MPI_ERR_ARG, "a range has a step of 0");
    for (MPI_Count rank = first; step > 0 ? rank <= last : rank >= last; rank += step) {
      member_of(group, rank);
      ranks.push_back(rank);
    }
  }
  return pick(group, ranks);
}

template <class Choice>
MPI_Group subgroup(MPI_Group handle, const Choice* choices, int count, bool includes) {
  Group picked = pick(get(handle), std::span<const Choice>(choices, checked_count(count)));
  return add_group(includes ? std::move(picked) : difference(get(handle), picked));
}

}  // namespace

int compare(Group first, Group second) {
  if (first == second) return MPI_IDENT;
  std::ranges::sort(first);
  std::ranges::sort(second);
  return first == second ? MPI_SIMILAR : MPI_UNEQUAL;
}

int rank_in(const Group& group, comm::ProcessId process) {
  const auto found = std::ranges::find(group, process);
  return found == group.end() ? MPI_UNDEFINED : static_cast<int>(found - group.begin());
}

Group difference(const Group& first, const Group& second) { return filter(first, second, false); }

MPI_Group add_group(Group group) { return group.empty() ? MPI_GROUP_EMPTY : session().groups.add(std::move(group)); }

extern "C" {

int MPI_Group_size(MPI_Group group, int* size) {
  return call([&] {
    require_pointer(size, "size");
    *size = get(group).size();
  });
}

int MPI_Group_rank(MPI_Group group, int* rank) {
  return call([&] {
    require_pointer(rank, "rank");
    *rank = rank_in(get(group), get(MPI_COMM_SELF).local_group().front());
  });
}

int MPI_Group_compare(MPI_Group first, MPI_Group second, int* likeness) {
  return call([&] {
    require_pointer(likeness, "result");
    *likeness = compare(get(first), get(second));
  });
}

int MPI_Group_union(MPI_Group first, MPI_Group second, MPI_Group* made) {
  return call([&] {
    require_pointer(made, "newgroup");
    *made = add_group(join(get(first), get(second)));
  });
}

int MPI_Group_intersection(MPI_Group first, MPI_Group second, MPI_Group* made) {
  return call([&] {
    require_pointer(made, "newgroup");
    *made = add_group(filter(get(first), get(second), true));
  });
}

int MPI_Group_difference(MPI_Group first, MPI_Group second, MPI_Group* made) {
  return call([&] {
    require_pointer(made, "newgroup");
    *made = add_group(difference(get(first), get(second)));
  });
}

int MPI_Group_incl(MPI_Group group, int count, const int* ranks, MPI_Group* made) {
  return call([&] {
    require_array(ranks, count, "ranks");
    require_pointer(made, "newgroup");
    *made = subgroup(group, ranks, count, true);
  });
}

int MPI_Group_excl(MPI_Group group, int count, const int* ranks, MPI_Group* made) {
  return call([&] {
    require_array(ranks, count, "ranks");
    require_pointer(made, "newgroup");
    *made = subgroup(group, ranks, count, false);
  });
}

int MPI_Group_range_incl(MPI_Group group, int count, Range* ranges, MPI_Group* made) {
  return call([&] {
    require_array(ranges, count, "ranges");
    require_pointer(made, "newgroup");
    *made = subgroup(group, ranges, count, true);
  });
}

int MPI_Group_range_excl(MPI_Group group, int count, Range* ranges, MPI_Group* made) {
  return call([&] {
    require_array(ranges, count, "ranges");
    require_pointer(made, "newgroup");
    *made = subgroup(group, ranges, count, false);
  });
}

int MPI_Group_translate_ranks(MPI_Group from, int count, const int* ranks, MPI_Group to, int* translated) {
  return call([&] {
    require_array(ranks, count, "ranks1");
    require_array(translated, count, "ranks2");
    std::ranges::transform(std::span(ranks, checked_count(count)), translated, [&](int rank) {
      return rank == MPI_PROC_NULL ? rank : rank_in(get(to), member_of(get(from), rank));
    });
  });
}

int MPI_Group_free(MPI_Group* group) {
  return call([&] {
    require_pointer(group, "group");
    // Any call that makes a group may have given this one.
    if (*group != MPI_GROUP_EMPTY) session().groups.remove(*group);
    *group = MPI_GROUP_NULL;
  });
}

}  // extern "C"
}  // namespace rondo::mpi
