#pragma once

#include "launch/command/command_line.hpp"

/// What `rondo` can do. Each returns the exit status, and has a row in main.cpp.
namespace rondo::launch::verbs {

int run(const CommandLine& line);
int mpiexec(const CommandLine& line);
int scan(const CommandLine& line);
int check(const CommandLine& line);
int plan(const CommandLine& line);
int bench(const CommandLine& line);
int doctor(const CommandLine& line);
int status(const CommandLine& line);
int new_project(const CommandLine& line);
int plot(const CommandLine& line);
int agent(const CommandLine& line);
int lead(const CommandLine& line);
int adopt(const CommandLine& line);
int remote_agent(const CommandLine& line);
int bench_rank(const CommandLine& line);
int doctor_rank(const CommandLine& line);

}  // namespace rondo::launch::verbs
