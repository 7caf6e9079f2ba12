// Start-up, shut-down and what a program can ask of its surroundings.

#include <chrono>
#include <cstdlib>

#include "app_api/mpi/objects/call.hpp"
#include "comm/base/call_site.hpp"

namespace rondo::mpi {

extern "C" {

int MPI_Init(int*, char***) { return call(start_session); }

int MPI_Init_thread(int*, char***, int required, int* provided) {
  return call([&](Caller caller) {
    require_pointer(provided, "provided");
    start_session(caller);
    *provided = session().thread_level = std::min(required, MPI_THREAD_SERIALIZED);
  });
}

int MPI_Initialized(int* flag) {
  return call([&] {
    require_pointer(flag, "flag");
    *flag = has_started();
  });
}

int MPI_Finalize() { return call(end_session); }

int MPI_Finalized(int* flag) {
  return call([&] {
    require_pointer(flag, "flag");
    *flag = has_ended();
  });
}

int MPI_Abort(MPI_Comm, int status) {
  return call(
      [&](Caller caller) { session().runtime.abort(status, "MPI_Abort at " + comm::describe_call_site(caller)); });
}

int MPI_Query_thread(int* provided) {
  return call([&] {
    require_pointer(provided, "provided");
    *provided = session().thread_level;
  });
}

int MPI_Is_thread_main(int* flag) {
  return call([&] {
    require_pointer(flag, "flag");
    *flag = session().main_thread == std::this_thread::get_id();
  });
}

int MPI_Get_version(int* version, int* subversion) {
  return call([&] {
    require_pointer(version, "version");
    require_pointer(subversion, "subversion");
    std::tie(*version, *subversion) = std::pair(MPI_VERSION, MPI_SUBVERSION);
  });
}

int MPI_Get_library_version(char* text, int* length) {
  return call([&] {
    require_pointer(text, "version");
    require_pointer(length, "resultlen");
    *length = copy_text("Rondo " RONDO_VERSION ", a subset of MPI 3.1", text, MPI_MAX_LIBRARY_VERSION_STRING);
  });
}

int MPI_Get_processor_name(char* name, int* length) {
  return call([&] {
    require_pointer(name, "name");
    require_pointer(length, "resultlen");
    *length = copy_text(session().runtime.host(), name, MPI_MAX_PROCESSOR_NAME);
  });
}

int MPI_Alloc_mem(MPI_Aint bytes, MPI_Info, void* pointer) {
  return call([&] {
    require_pointer(pointer, "baseptr");
    constexpr std::size_t cache_line = 64;
    if (posix_memalign(static_cast<void**>(pointer), cache_line, checked_count(bytes)) != 0) {
      refuse(MPI_ERR_NO_MEM, "cannot allocate {} bytes", bytes);
    }
  });
}

int MPI_Free_mem(void* memory) {
  return call([&] { std::free(memory); });
}

// The standard has this call do nothing unless a profiler replaces it.
int MPI_Pcontrol(int, ...) { return MPI_SUCCESS; }

double MPI_Wtime() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double MPI_Wtick() { return std::chrono::duration<double>(std::chrono::steady_clock::duration(1)).count(); }

}  // extern "C"
}  // namespace rondo::mpi
