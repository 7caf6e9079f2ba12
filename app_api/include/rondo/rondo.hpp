#pragma once

// Everything that a simulation needs.

#include <rondo/constants.hpp>
#include <rondo/electrostatic.hpp>
#include <rondo/fft.hpp>
#include <rondo/field.hpp>
#include <rondo/grid.hpp>
#include <rondo/job.hpp>
#include <rondo/particles.hpp>
#include <rondo/poisson.hpp>
#include <rondo/shape.hpp>
#include <rondo/species.hpp>
