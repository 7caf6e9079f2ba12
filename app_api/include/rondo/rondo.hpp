#pragma once

// Everything that a simulation needs.

#include <rondo/average.hpp>
#include <rondo/balance.hpp>
#include <rondo/constants.hpp>
#include <rondo/deposit.hpp>
#include <rondo/electrostatic.hpp>
#include <rondo/fft.hpp>
#include <rondo/field.hpp>
#include <rondo/grid.hpp>
#include <rondo/histogram.hpp>
#include <rondo/job.hpp>
#include <rondo/maxwell.hpp>
#include <rondo/moments.hpp>
#include <rondo/monitors.hpp>
#include <rondo/plasma.hpp>
#include <rondo/probe.hpp>
#include <rondo/random.hpp>
#include <rondo/result_table.hpp>
