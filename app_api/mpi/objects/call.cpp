#include "app_api/mpi/objects/call.hpp"

#include <cstdlib>

#include "comm/base/call_site.hpp"
#include "comm/messages/receive_mismatch.hpp"
#include "launch/rank/process.hpp"

namespace rondo::mpi {

MpiError current_refusal() {
  try {
    throw;
  } catch (const MpiError& refusal) {
    return refusal;
  } catch (const comm::ReceiveMismatch& misfit) {
    return {misfit.too_long ? MPI_ERR_TRUNCATE : MPI_ERR_TYPE, misfit.what()};
  } catch (const InputError& error) {
    // No handler can mend the job's own settings.
    std::exit(launch::report_alone(error));
  } catch (const std::bad_alloc&) {
    return {MPI_ERR_NO_MEM, "the rank is out of memory"};
  } catch (const std::exception& error) {
    return {MPI_ERR_OTHER, error.what()};
  }
}

int raise_error(const MpiError& refusal, MPI_Comm comm, const char* function, Caller caller, MPI_Errhandler chosen) {
  // Rondo's own errors say where the call was made.
  const std::string place = comm::describe_call_site(caller);
  const bool has_place = std::string_view(refusal.what()).find(place) != std::string_view::npos;
  const std::string text = fmt::format("{}{}: {}", function, has_place ? "" : " at " + place, refusal.what());
  if (open_session == nullptr) end_job(text);

  if (refusal.comm != MPI_COMM_NULL) comm = refusal.comm;
  if (session().comms.find(comm) == nullptr) comm = MPI_COMM_WORLD;
  if (chosen == MPI_ERRHANDLER_NULL) chosen = get(comm).error_handler;
  MPI_Comm_errhandler_function* handler = session().error_handlers[chosen];
  if (handler == nullptr) end_job(text);
  session().last_errors[refusal.code] = text;
  int code = refusal.code;
  handler(&comm, &code);
  return code;
}

void end_job(const std::string& reason) {
  if (Runtime::Process* process = Runtime::Process::current()) std::_Exit(process->fail(reason));
  std::fflush(nullptr);
  std::_Exit(launch::report_alone(Error(reason)));
}

}  // namespace rondo::mpi
