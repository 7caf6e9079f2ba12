// Error handlers, classes and texts.

#include "app_api/mpi/objects/call.hpp"

namespace rondo::mpi {
namespace {

std::string_view meaning_of(int error_class) {
  switch (error_class) {
    case MPI_SUCCESS: return "no error";
    case MPI_ERR_BUFFER: return "invalid buffer";
    case MPI_ERR_COUNT: return "invalid count";
    case MPI_ERR_TYPE: return "invalid datatype";
    case MPI_ERR_TAG: return "invalid tag";
    case MPI_ERR_COMM: return "invalid communicator";
    case MPI_ERR_RANK: return "invalid rank";
    case MPI_ERR_REQUEST: return "invalid request";
    case MPI_ERR_ROOT: return "invalid root";
    case MPI_ERR_GROUP: return "invalid group";
    case MPI_ERR_OP: return "invalid operation";
    case MPI_ERR_TOPOLOGY: return "invalid topology";
    case MPI_ERR_DIMS: return "invalid dimensions";
    case MPI_ERR_ARG: return "invalid argument";
    case MPI_ERR_TRUNCATE: return "message truncated";
    case MPI_ERR_INTERN: return "internal error";
    case MPI_ERR_IN_STATUS: return "error in a status";
    case MPI_ERR_PENDING: return "pending request";
    case MPI_ERR_KEYVAL: return "invalid attribute key";
    case MPI_ERR_NO_MEM: return "out of memory";
    case MPI_ERR_INFO: return "invalid info object";
    case MPI_ERR_INFO_KEY: return "invalid info key";
    case MPI_ERR_INFO_VALUE: return "invalid info value";
    case MPI_ERR_INFO_NOKEY: return "no such info key";
    case MPI_ERR_SPAWN: return "cannot spawn";
    case MPI_ERR_UNSUPPORTED_OPERATION: return "unsupported operation";
    default: return "error";
  }
}

/// Returns null for a predefined code.
ErrorCode* find_added(int code) {
  if (code >= 0 && code <= MPI_ERR_LASTCODE) return nullptr;
  const auto found = session().added_errors.find(code);
  if (found == session().added_errors.end()) refuse(MPI_ERR_ARG, "{} is not an error code", code);
  return &found->second;
}

std::string text_of(int code) {
  if (const ErrorCode* added = find_added(code)) return added->text;
  if (open_session == nullptr || !session().last_errors.contains(code)) return std::string(meaning_of(code));
  return fmt::format("{}: {}", meaning_of(code), session().last_errors[code]);
}

int add_error(std::optional<int> error_class) {
  const int code = ++session().predefined_attributes[MPI_LASTUSEDCODE];
  session().added_errors.emplace(code, ErrorCode{error_class.value_or(code)});
  return code;
}

}  // namespace

extern "C" {

int MPI_Comm_create_errhandler(MPI_Comm_errhandler_function* function, MPI_Errhandler* handler) {
  return call([&] {
    require_pointer(function, "function");
    require_pointer(handler, "errhandler");
    *handler = session().error_handlers.add(function);
  });
}

int MPI_Comm_set_errhandler(MPI_Comm comm, MPI_Errhandler handler) {
  return call(comm, [&] {
    session().error_handlers[handler];
    get(comm).error_handler = handler;
  });
}

int MPI_Comm_get_errhandler(MPI_Comm comm, MPI_Errhandler* handler) {
  return call(comm, [&] {
    require_pointer(handler, "errhandler");
    *handler = get(comm).error_handler;
  });
}

int MPI_Comm_call_errhandler(MPI_Comm comm, int code) {
  return call(comm,
              [&, function = __func__](Caller caller) { raise_error({code, text_of(code)}, comm, function, caller); });
}

// No file can be opened, so these two concern only MPI_FILE_NULL.

int MPI_File_set_errhandler(MPI_File, MPI_Errhandler handler) {
  return call([&] {
    session().error_handlers[handler];
    session().file_error_handler = handler;
  });
}

int MPI_File_get_errhandler(MPI_File, MPI_Errhandler* handler) {
  return call([&] {
    require_pointer(handler, "errhandler");
    MPI_Errhandler chosen = session().file_error_handler;
    *handler = chosen != MPI_ERRHANDLER_NULL ? chosen : get(MPI_COMM_WORLD).error_handler;
  });
}

int MPI_Errhandler_free(MPI_Errhandler* handler) {
  // The handler's entry stays, for the communicators that use it.
  return call([&] {
    require_pointer(handler, "errhandler");
    session().error_handlers[std::exchange(*handler, MPI_ERRHANDLER_NULL)];
  });
}

int MPI_Error_class(int code, int* error_class) {
  return call([&] {
    require_pointer(error_class, "errorclass");
    const ErrorCode* added = find_added(code);
    *error_class = added != nullptr ? added->error_class : code;
  });
}

int MPI_Error_string(int code, char* text, int* length) {
  return call([&] {
    require_pointer(text, "string");
    require_pointer(length, "resultlen");
    *length = copy_text(text_of(code), text, MPI_MAX_ERROR_STRING);
  });
}

int MPI_Add_error_class(int* error_class) {
  return call([&] {
    require_pointer(error_class, "errorclass");
    *error_class = add_error(std::nullopt);
  });
}

int MPI_Add_error_code(int error_class, int* code) {
  return call([&] {
    require_pointer(code, "errorcode");
    *code = add_error(error_class);
  });
}

int MPI_Add_error_string(int code, const char* text) {
  return call([&] {
    require_pointer(text, "string");
    ErrorCode* added = find_added(code);
    if (added == nullptr) refuse(MPI_ERR_ARG, "the text of the predefined error {} cannot be changed", code);
    added->text = text;
  });
}

}  // extern "C"
}  // namespace rondo::mpi
