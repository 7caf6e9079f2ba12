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

[[noreturn]] void refuse_pmix(ForeignTask task, std::string_view reason) {
  if (task.command_with_pmi.ends_with("pmix")) task.command_with_pmi = {};
  refuse_tasks(task, fmt::format("through PMIx ({})", reason));
}

#ifdef RONDO_PMIX_FOLDER

/// libpmix's plugins need its symbols, and it does not expect to be unloaded.
void* load_pmix() {
  void* library = dlopen(RONDO_PMIX_FOLDER "/libpmix.so.2", RTLD_NOW | RTLD_GLOBAL);
  return library != nullptr ? library : dlopen("libpmix.so.2", RTLD_NOW | RTLD_GLOBAL);
}

class PmixClient final : public Pmi {
 public:
  explicit PmixClient(ForeignTask task) : task_(std::move(task)) {
    if (library_ == nullptr) refuse_pmix(task_, dlerror());
    call<decltype(PMIx_Init)>("PMIx_Init", &self_, nullptr, 0);
  }

  int size() override { return static_cast<int>(value_of(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE)->data.uint32); }
  int part() override { return static_cast<int>(value_of(self_.rank, PMIX_APPNUM)->data.uint32); }

  void put(const std::string& key, const std::string& text) override {
    pmix_value_t value{.type = PMIX_STRING, .data = {.string = const_cast<char*>(text.c_str())}};
    call<decltype(PMIx_Put)>("PMIx_Put", PMIX_GLOBAL, key.c_str(), &value);
  }

  void fence() override {
    call<decltype(PMIx_Commit)>("PMIx_Commit");
    // Collecting the data lets task 0 finalise while others still read.
    const pmix_info_t collect{
        .key = PMIX_COLLECT_DATA, .flags = 0, .value = {.type = PMIX_BOOL, .data = {.flag = true}}};
    call<decltype(PMIx_Fence)>("PMIx_Fence", nullptr, 0, &collect, 1);
  }

  std::string get(int owner, const std::string& key) override {
    return Owned<char>(value_of(owner, key.c_str())->data.string, std::free).get();
  }

  void finalize() override { call<decltype(PMIx_Finalize)>("PMIx_Finalize", nullptr, 0); }

 private:
  template <class T>
  using Owned = std::unique_ptr<T, void (*)(void*)>;

  Owned<pmix_value_t> value_of(pmix_rank_t rank, const char* key) const {
    pmix_proc_t owner = self_;
    owner.rank = rank;
    pmix_value_t* value = nullptr;
    call<decltype(PMIx_Get)>("PMIx_Get", &owner, key, nullptr, 0, &value);
    return {value, std::free};
  }

  template <class Function>
  void call(const char* name, auto... arguments) const {
    const pmix_status_t status = find<Function>(name)(arguments...);
    if (status == PMIX_SUCCESS) return;
    refuse_pmix(task_, fmt::format("{} gave {}", name, find<decltype(PMIx_Error_string)>("PMIx_Error_string")(status)));
  }

  template <class Function>
  Function* find(const char* name) const {
    void* function = dlsym(library_, name);
    if (function == nullptr) refuse_pmix(task_, dlerror());
    return reinterpret_cast<Function*>(function);
  }

  ForeignTask task_;
  void* library_ = load_pmix();
  pmix_proc_t self_{};
};

#endif

}  // namespace

std::string why_no_pmix() {
#ifdef RONDO_PMIX_FOLDER
  return load_pmix() != nullptr ? "" : dlerror();
#else
  return "Rondo was built without libpmix";
#endif
}

std::unique_ptr<Pmi> connect_to_pmix(const ForeignTask& task) {
#ifdef RONDO_PMIX_FOLDER
  return std::make_unique<PmixClient>(task);
#else
  refuse_pmix(task, why_no_pmix());
#endif
}

}  // namespace rondo::launch
