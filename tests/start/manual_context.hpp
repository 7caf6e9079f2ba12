#pragma once

#include <rondo/rondo.hpp>

// What the fragments of code in the manual may use without declaring it.

extern rondo::Runtime& runtime;
extern const rondo::Communicator& world;
extern rondo::Job& job;
extern rondo::Grid grid;
extern rondo::Field<double> u, temperature, density;
extern rondo::Particles dust;
extern rondo::Plasma plasma;
extern double dt;

void library_solve(auto /*ranks*/) {}
