#include <dlfcn.h>
#include <fmt/format.h>

#include <cstdlib>

#include <rondo/error.hpp>

#include "launch/rank/pmi.hpp"

#ifdef RONDO_PMIX_FOLDER
#include <pmix.h>
#endif

namespace rondo::launch {
namespace {

[[noreturn]] void refuse_pmix(std::string_view reason) {
  throw Error(fmt::format("cannot use this step's PMIx: {}; start it with `srun --mpi=pmi2`", reason));
}

#ifdef RONDO_PMIX_FOLDER

class PmixLibrary {
 public:
  PmixLibrary() {
    // libpmix's plugins need its symbols, and it does not expect to be unloaded.
    for (const char* file : {RONDO_PMIX_FOLDER "/libpmix.so.2", "libpmix.so.2"}) {
      if (handle_ == nullptr) handle_ = dlopen(file, RTLD_NOW | RTLD_GLOBAL);
    }
    if (handle_ == nullptr) refuse_pmix(dlerror());
  }

  template <class Function>
  void call(const char* name, auto... arguments) const {
    const pmix_status_t status = find<Function>(name)(arguments...);
    if (status == PMIX_SUCCESS) return;
    refuse_pmix(fmt::format("{} gave {}", name, find<decltype(PMIx_Error_string)>("PMIx_Error_string")(status)));
  }

 private:
  template <class Function>
  Function* find(const char* name) const {
    void* function = dlsym(handle_, name);
    if (function == nullptr) refuse_pmix(dlerror());
    return reinterpret_cast<Function*>(function);
  }

  void* handle_ = nullptr;
};

#endif

}  // namespace

std::string share_through_pmix([[maybe_unused]] std::string_view text_of_task_0) {
#ifdef RONDO_PMIX_FOLDER
  constexpr const char* key = "rondo.text";
  const PmixLibrary library;
  pmix_proc_t task{};
  library.call<decltype(PMIx_Init)>("PMIx_Init", &task, nullptr, 0);
  if (task.rank == 0) {
    std::string text(text_of_task_0);
    pmix_value_t value{.type = PMIX_STRING, .data = {.string = text.data()}};
    library.call<decltype(PMIx_Put)>("PMIx_Put", PMIX_GLOBAL, key, &value);
  }
  library.call<decltype(PMIx_Commit)>("PMIx_Commit");
  // Collecting the data lets task 0 finalise while others still read.
  const pmix_info_t collect{.key = PMIX_COLLECT_DATA, .flags = 0, .value = {.type = PMIX_BOOL, .data = {.flag = true}}};
  library.call<decltype(PMIx_Fence)>("PMIx_Fence", nullptr, 0, &collect, 1);

  task.rank = 0;
  pmix_value_t* value = nullptr;
  library.call<decltype(PMIx_Get)>("PMIx_Get", &task, key, nullptr, 0, &value);
  std::string shared = value->data.string;
  std::free(value->data.string);
  std::free(value);
  library.call<decltype(PMIx_Finalize)>("PMIx_Finalize", nullptr, 0);
  return shared;
#else
  refuse_pmix("the program was built without libpmix");
#endif
}

}  // namespace rondo::launch
