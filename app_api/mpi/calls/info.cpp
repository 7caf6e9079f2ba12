// Info objects.

#include <algorithm>

#include "app_api/mpi/objects/call.hpp"

namespace rondo::mpi {
namespace {

Info::iterator entry_for(Info& info, std::string_view key) {
  if (key.empty() || key.size() >= MPI_MAX_INFO_KEY) {
    refuse(MPI_ERR_INFO_KEY, "a key has 1 to {} characters, not {}", MPI_MAX_INFO_KEY - 1, key.size());
  }
  return std::ranges::find(info, key, &Info::value_type::first);
}

}  // namespace

extern "C" {

int MPI_Info_create(MPI_Info* info) {
  return call([&] {
    require_pointer(info, "info");
    *info = session().infos.add({});
  });
}

int MPI_Info_dup(MPI_Info info, MPI_Info* copy) {
  return call([&] {
    require_pointer(copy, "newinfo");
    *copy = session().infos.add(get(info));
  });
}

int MPI_Info_free(MPI_Info* info) {
  return call([&] {
    require_pointer(info, "info");
    session().infos.remove(*info);
  });
}

int MPI_Info_set(MPI_Info info, const char* key, const char* value) {
  return call([&] {
    require_pointer(key, "key");
    require_pointer(value, "value");
    const std::size_t length = std::strlen(value);
    if (length > MPI_MAX_INFO_VAL) {
      refuse(MPI_ERR_INFO_VALUE, "the value of {} has {} characters, and the most is {}", key, length,
             MPI_MAX_INFO_VAL);
    }
    const auto entry = entry_for(get(info), key);
    (entry != get(info).end() ? *entry : get(info).emplace_back()) = {key, value};
  });
}

int MPI_Info_delete(MPI_Info info, const char* key) {
  return call([&] {
    require_pointer(key, "key");
    const auto entry = entry_for(get(info), key);
    if (entry == get(info).end()) refuse(MPI_ERR_INFO_NOKEY, "the info object has no key {}", key);
    get(info).erase(entry);
  });
}

int MPI_Info_get(MPI_Info info, const char* key, int length, char* value, int* found) {
  return call([&] {
    require_pointer(key, "key");
    require_pointer(value, "value");
    require_pointer(found, "flag");
    const auto entry = entry_for(get(info), key);
    *found = entry != get(info).end();
    if (*found) copy_text(entry->second, value, checked_count(length) + 1);
  });
}

int MPI_Info_get_valuelen(MPI_Info info, const char* key, int* length, int* found) {
  return call([&] {
    require_pointer(key, "key");
    require_pointer(length, "valuelen");
    require_pointer(found, "flag");
    const auto entry = entry_for(get(info), key);
    *found = entry != get(info).end();
    if (*found) *length = entry->second.size();
  });
}

int MPI_Info_get_nkeys(MPI_Info info, int* count) {
  return call([&] {
    require_pointer(count, "nkeys");
    *count = get(info).size();
  });
}

int MPI_Info_get_nthkey(MPI_Info info, int number, char* key) {
  return call([&] {
    require_pointer(key, "key");
    const Info& entries = get(info);
    if (number < 0 || number >= std::ssize(entries))
      refuse(MPI_ERR_ARG, "there is no key {} of {}", number, entries.size());
    copy_text(entries[number].first, key, MPI_MAX_INFO_KEY);
  });
}

}  // extern "C"
}  // namespace rondo::mpi
