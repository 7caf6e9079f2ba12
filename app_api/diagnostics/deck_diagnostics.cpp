#include "app_api/diagnostics/deck_diagnostics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include <rondo/average.hpp>
#include <rondo/histogram.hpp>
#include <rondo/probe.hpp>

#include "app_api/diagnostics/electrode_shapes.hpp"
#include "app_api/diagnostics/plasma_fields.hpp"
#include "app_api/diagnostics/probe_points.hpp"
#include "app_api/diagnostics/snapshot_extras.hpp"
#include "app_api/grid/decomposition.hpp"
#include "app_api/grid/grid_keys.hpp"
#include "app_api/job/job_state.hpp"
#include "app_api/keys/declared_keys.hpp"
#include "app_api/keys/job_keys.hpp"
#include "app_api/sources/injection.hpp"
#include "app_api/sources/loading.hpp"
#include "app_api/species/species_by_name.hpp"
#include "app_api/tables/summary.hpp"
#include "app_api/timing/step_clock.hpp"
#include "launch/deck/deck.hpp"

namespace rondo::detail {
namespace {

struct ProbeKeys {
  Key<Vec3> at{"probe.*.at", "the point, in m", {.optional = true}};
  Key<Vec3> from{"probe.*.from", "the first point of a line, in m", {.optional = true}};
  Key<Vec3> to{"probe.*.to", "the last point of a line, in m", {.optional = true}};
  Key<int> points{"probe.*.points",
                  "the points of a line; without it, they are a cell apart",
                  {.optional = true, .at_least = 2, .at_most = most_probe_points}};
  Key<std::string> of{"probe.*.of", "a list of fields; without it, phi and E, or E and B", {.optional = true}};
  Key<std::int64_t> every{"probe.*.every",
                          "the steps between the rows of a line; without it, the history's",
                          {.optional = true, .at_least = 1}};
};

struct HistogramKeys {
  Key<std::string> species{"histogram.*.species", "the species to count, if there are several", {.optional = true}};
  Key<std::string> of{
      "histogram.*.of", "one or two expressions of a particle, such as energy_ev", {.variables = particle_variables()}};
  Key<std::string> range{"histogram.*.range", "the lowest and the highest value of each expression"};
  Key<std::string> bins{"histogram.*.bins", "the bins along each axis", {.fallback = "64"}};
  Key<Profile> filter{"histogram.*.filter",
                      "only particles for which this is above 0 are counted",
                      {.fallback = "1", .variables = particle_variables()}};
  Key<std::int64_t> every{
      "histogram.*.every", "the steps between rows; without it, the history's", {.optional = true, .at_least = 1}};
};

struct AverageKeys {
  Key<std::string> of{"average.*.of", "a list of fields, such as phi or NAME.density"};
  Key<std::int64_t> steps{"average.*.steps",
                          "a file covers the last so many steps before it; without it, all since the file before",
                          {.optional = true, .at_least = 1}};
  Key<std::int64_t> every{"average.*.every",
                          "the steps between files; without it, there is one at the end",
                          {.optional = true, .at_least = 1}};
  Key<std::int64_t> sample_every{
      "average.*.sample_every", "only every n-th step counts", {.fallback = "1", .at_least = 1}};
};

std::vector<std::string> items_in_key(const Parameters& parameters, const Key<std::string>& key) {
  std::vector<std::string> items;
  for (const deck::Entry& item : deck::Entry{key.name, parameters[key], "the deck"}.items())
    items.push_back(item.value);
  return items;
}

std::vector<double> numbers_in_key(const Parameters& parameters, const Key<std::string>& key) {
  std::vector<double> numbers;
  for (const std::string& item : items_in_key(parameters, key)) {
    const Profile number = parameters.profile(key, item);
    if (!number.is_constant()) parameters.refuse(key, "these are numbers, so they cannot depend on x, y, z or t");
    numbers.push_back(number({}));
  }
  return numbers;
}

std::vector<MeasuredField> listed_fields(const Parameters& parameters, const Key<std::string>& key,
                                         const PlasmaFields& offered) {
  if (!parameters.has(key)) {
    if (offered.solved().empty()) parameters.refuse(key, "name the fields; " + offered.absence_of("phi, E or B"));
    return {offered.solved().begin(), offered.solved().end()};
  }
  std::vector<MeasuredField> fields;
  std::set<const MeasuredField*> seen;
  for (const std::string& name : items_in_key(parameters, key)) {
    const MeasuredField* const field = offered.find(name);
    if (field == nullptr) parameters.refuse(key, offered.absence_of(name));
    if (seen.insert(field).second) fields.push_back(*field);
  }
  if (fields.empty()) parameters.refuse(key, "name at least one field");
  return fields;
}

std::int64_t steps_between_rows(const Parameters& parameters, const Key<std::int64_t>& key) {
  if (!parameters.has(key)) return 1;
  if (const std::int64_t rows = parameters[job::job_keys.history_every]; parameters[key] % rows != 0)
    parameters.refuse(key, fmt::format("it must be a multiple of output.history_every, which is {}", rows));
  return parameters[key];
}

ProbeSpec probe_spec(const Parameters& parameters, const std::string& name, const Geometry& geometry) {
  const ProbeKeys keys;
  const auto point = [&](const Key<Vec3>& key) {
    const std::string obstacle = obstacle_to_probe(geometry, parameters[key.of(name)]);
    if (!obstacle.empty()) parameters.refuse(key.of(name), obstacle);
    return parameters[key.of(name)];
  };
  if (parameters.has(keys.at.of(name))) {
    for (const AnyKey& of_line : std::initializer_list<AnyKey>{keys.from.of(name), keys.to.of(name),
                                                               keys.points.of(name), keys.every.of(name)}) {
      if (parameters.given(of_line)) parameters.refuse(of_line, "this is for a line, but `at` makes the probe a point");
    }
    return {name, point(keys.at)};
  }
  for (const Key<Vec3>& end : {keys.from.of(name), keys.to.of(name)}) {
    if (!parameters.has(end)) parameters.refuse(end, "a probe needs `at` for a point, or `from` and `to` for a line");
  }

  ProbeSpec spec{name, point(keys.from), point(keys.to), 2, steps_between_rows(parameters, keys.every.of(name))};
  double cells = 0;
  for (int axis = 0; axis < 3; ++axis) {
    if (geometry.resolved(axis))
      cells = std::max(cells, std::abs(spec.to[axis] - spec.from[axis]) / geometry.spacing()[axis]);
  }
  if (cells == 0) parameters.refuse(keys.to.of(name), "the line has no length along any axis with more than one cell");
  spec.points = parameters.has(keys.points.of(name))
                    ? parameters[keys.points.of(name)]
                    : static_cast<int>(std::clamp<double>(std::round(cells) + 1, 2, most_probe_points));
  return spec;
}

std::string unit_of_quantity(const std::string& quantity) {
  if (quantity == "energy_ev") return "eV";
  const bool ends_with_axis = axis_names.find(quantity.back()) != std::string_view::npos;
  if (ends_with_axis && quantity.size() == 1) return "m";
  return ends_with_axis && quantity.size() == 2 && (quantity[0] == 'u' || quantity[0] == 'v') ? "m/s" : "";
}

HistogramSpec histogram_spec(const Parameters& parameters, const std::string& name) {
  const HistogramKeys keys;
  const Key<std::string> of = keys.of.of(name);
  if (job::History::is_reserved(name) || name == "particles_per_rank")
    parameters.refuse(of, fmt::format("the run writes {}.csv itself; give the histogram another name", name));
  // units.csv has arrays and columns under the same names.
  for (const std::string_view column : {"time", "length", "kinetic_energy", "field_energy", "gauss_error"}) {
    if (name == column)
      parameters.refuse(of,
                        fmt::format("the run has a quantity named {} itself; give the histogram another name", name));
  }
  const std::vector<double> range = numbers_in_key(parameters, keys.range.of(name));
  if (range.size() != 2 && range.size() != 4)
    parameters.refuse(keys.range.of(name),
                      "expected the lowest and the highest value, for one axis or for each of two");
  // The range tells the number of axes, so that a single expression may have blanks in it.
  const std::vector<std::string> quantities =
      range.size() == 2 ? std::vector{parameters[of]} : items_in_key(parameters, of);
  if (2 * quantities.size() != range.size())
    parameters.refuse(of, "the range is for two axes, so give two expressions with a comma between them");
  if (range.size() == 2 && items_in_key(parameters, of).size() == 2 &&
      parameters[of].find_first_of("+-*/^<>=&|?") == std::string::npos) {
    parameters.refuse(keys.range.of(name), "there are two expressions, so give the lowest and highest value of each");
  }
  const std::vector<double> bins = numbers_in_key(parameters, keys.bins.of(name));
  const auto is_count = [](double count) { return count >= 1 && count == std::floor(count); };
  if (bins.empty() || bins.size() > quantities.size() || !std::ranges::all_of(bins, is_count))
    parameters.refuse(keys.bins.of(name), "expected one whole number above 0, or one for each axis");
  if (const double all = bins.front() * (quantities.size() == 2 ? bins.back() : 1); all > Histogram::most_bins)
    parameters.refuse(keys.bins.of(name),
                      fmt::format("that is {:g} bins, and {} is the most", all, Histogram::most_bins));

  HistogramSpec spec{name,
                     {},
                     ParticleExpression(parameters[keys.filter.of(name)]),
                     steps_between_rows(parameters, keys.every.of(name))};
  for (std::size_t i = 0; i < quantities.size(); ++i) {
    const double lo = range[2 * i];
    const double hi = range[2 * i + 1];
    if (!(lo < hi)) parameters.refuse(keys.range.of(name), fmt::format("the range from {:g} to {:g} is empty", lo, hi));
    const Profile value = parameters.profile(of, quantities[i]);
    if (value.is_constant()) parameters.refuse(of, fmt::format("{} is the same for every particle", quantities[i]));
    spec.axes.push_back({ParticleExpression(value), lo, hi, static_cast<int>(i == 0 ? bins.front() : bins.back()),
                         quantities[i], unit_of_quantity(quantities[i])});
  }
  return spec;
}

AverageSpec average_spec(const Parameters& parameters, const std::string& name) {
  const AverageKeys keys;
  const auto or_zero = [&](const Key<std::int64_t>& key) {
    return parameters.has(key.of(name)) ? parameters[key.of(name)] : 0;
  };
  AverageSpec spec{name, or_zero(keys.every), or_zero(keys.steps), or_zero(keys.sample_every)};
  if (spec.every > 0 && spec.steps > spec.every)
    parameters.refuse(keys.steps.of(name), fmt::format("there are only {} steps between two files", spec.every));
  if (const std::int64_t length = spec.steps > 0 ? spec.steps : spec.every; length > 0 && spec.sample_every > length)
    parameters.refuse(keys.sample_every.of(name), fmt::format("a file covers only {} steps", length));
  return spec;
}

int numbers_at_a_node(const MeasuredField& field) {
  return std::reduce(field.part_widths.begin(), field.part_widths.end());
}

/// Returns what a row of the histogram takes while it lasts: the momenta, the filter's list and each axis's values.
MemoryEstimate memory_of_row(const Parameters& parameters, const HistogramSpec& spec, const Geometry& geometry) {
  const std::vector<SpeciesSpec> all = species_specs(parameters);
  const SpeciesSpec& species =
      *std::ranges::find(all, one_species_in(parameters, HistogramKeys().species.of(spec.name)), &SpeciesSpec::name);
  const Box cells{{}, geometry.cells()};
  const std::int64_t steps = job::StepClock(parameters).last_step();
  const double dt = parameters[job::job_keys.dt];
  constexpr int samples = 16384;
  const double injected =
      expected_injected(species, geometry, cells, samples, {steps, static_cast<double>(steps) * dt, dt});
  double particles = expected_loaded(species, geometry, cells, samples) + injected;
  if (species.table && parameters.is_root())
    particles += static_cast<double>(table::summarise(species, geometry, {&cells, 1}).rows_by_subdomain.front());

  const auto needs_momenta = [](const HistogramAxis& axis) { return axis.value.needs_momenta(); };
  const bool has_momenta = spec.filter.needs_momenta() || std::ranges::any_of(spec.axes, needs_momenta);
  const auto bytes =
      static_cast<double>((has_momenta ? sizeof(Vec3) : 0) + (spec.filter.selects_all() ? 0 : sizeof(std::int64_t)) +
                          spec.axes.size() * sizeof(double));
  return {bytes * particles, bytes * particles / parameters.ranks(), bytes * injected};
}

MemoryEstimate check_diagnostics(const Parameters& parameters) {
  // Rank 0 keeps the name, the value and the text of each column of an array. Every rank has the values that are on
  // their way, and a probe's up to eight terms for each.
  constexpr double bytes_of_column = 128;
  constexpr double bytes_of_bin = 40;
  constexpr double bytes_of_probe_value = 8 * 64;
  const GridSpec grid = grid_spec(parameters);
  const PlasmaFields offered(parameters);
  double columns = 0;
  double bytes_on_each_rank = 0;
  int doubles_kept = 0;
  int doubles_while_reading = 0;
  MemoryEstimate largest_row;

  for (const std::string& name : parameters.instances("probe")) {
    const int points = probe_spec(parameters, name, Geometry(grid)).points;
    require_own_columns(parameters, (points == 1 ? ProbeKeys().at : ProbeKeys().from).of(name), name, "species");
    for (const MeasuredField& field : listed_fields(parameters, ProbeKeys().of.of(name), offered)) {
      columns += points * field.width;
      bytes_on_each_rank += points * field.width * bytes_of_probe_value;
      if (field.combine)
        doubles_while_reading = std::max(doubles_while_reading, numbers_at_a_node(field) + field.width);
    }
  }
  for (const std::string& name : parameters.instances("histogram")) {
    const HistogramSpec spec = histogram_spec(parameters, name);
    const MemoryEstimate row = memory_of_row(parameters, spec, Geometry(grid));
    if (row.total_bytes > largest_row.total_bytes) largest_row = row;
    double bins = 1;
    for (const HistogramAxis& axis : spec.axes) bins *= axis.bins;
    columns += bins;
    bytes_on_each_rank += bins * bytes_of_bin;
  }
  for (const std::string& name : parameters.instances("average")) {
    average_spec(parameters, name);
    for (const MeasuredField& field : listed_fields(parameters, AverageKeys().of.of(name), offered)) {
      doubles_kept += numbers_at_a_node(field);
      doubles_while_reading =
          std::max(doubles_while_reading, numbers_at_a_node(field) + (field.combine ? field.width : 0));
    }
  }

  if (const int doubles = doubles_kept + doubles_while_reading; doubles > 0) {
    const Box block{{}, largest_block({{}, grid.cells}, choose_blocks(grid, parameters.ranks()))};
    bytes_on_each_rank += static_cast<double>(block.grown(halo_of(grid)).size()) * doubles * sizeof(double);
  }
  return {bytes_on_each_rank * parameters.ranks() + columns * bytes_of_column + largest_row.total_bytes,
          bytes_on_each_rank + columns * bytes_of_column + largest_row.fullest_rank_bytes, largest_row.guessed_bytes};
}

/// A program that does not take `plasma_keys` may have sections of the same name, with a meaning of its own.
std::vector<std::string> declared_instances(const Job& job, const std::string& section) {
  std::vector<std::string> names = job.instances(section);
  if (names.empty()) return names;
  for (const KeyGroup keys = diagnostic_keys(); const KeyGroup& member : keys.members) {
    AnyKey key = *member.key;
    key.name = job::member_name(key.name, names.front());
    if (key.name.starts_with(section) && !Job::State::of(job).declares(key)) return {};
  }
  return names;
}

}  // namespace

void require_own_columns(const Parameters& parameters, const AnyKey& key, const std::string& name,
                         std::string_view other_section) {
  if (std::ranges::count(parameters.instances(other_section), name) == 0) return;
  parameters.refuse(key, fmt::format("the columns {0}.* are those of {1}.{0}; give one of the two another name", name,
                                     other_section));
}

KeyGroup diagnostic_keys() {
  const ProbeKeys probe;
  const HistogramKeys histogram;
  const AverageKeys average;
  return {"diagnostics",
          {probe.at, probe.from, probe.to, probe.points, probe.of, probe.every, histogram.species, histogram.of,
           histogram.range, histogram.bins, histogram.filter, histogram.every, average.of, average.steps, average.every,
           average.sample_every},
          check_diagnostics};
}

std::vector<std::unique_ptr<Measurement>> diagnostics_of(Job& job, const Grid& grid, std::span<Species> species,
                                                         const FieldSolver& fields) {
  const PlasmaFields offered(grid, species, fields);
  std::vector<std::unique_ptr<Measurement>> all;
  for (const std::string& name : declared_instances(job, "probe")) {
    all.push_back(std::make_unique<Probe>(job, grid, probe_spec(job, name, grid.geometry()),
                                          listed_fields(job, ProbeKeys().of.of(name), offered)));
  }
  for (const std::string& name : declared_instances(job, "histogram")) {
    const Species& counted = species_named(species, one_species_in(job, HistogramKeys().species.of(name)));
    all.push_back(std::make_unique<Histogram>(job, histogram_spec(job, name), counted, fields));
  }
  for (const std::string& name : declared_instances(job, "average")) {
    all.push_back(std::make_unique<Average>(job, grid, average_spec(job, name),
                                            listed_fields(job, AverageKeys().of.of(name), offered)));
  }
  if (storage::SnapshotSelection(job).wants_any())
    all.push_back(std::make_unique<SnapshotExtras>(grid, offered, fields));
  if (!fields.electrodes().empty()) all.push_back(std::make_unique<ElectrodeShapes>(job, grid, fields));
  return all;
}

}  // namespace rondo::detail
