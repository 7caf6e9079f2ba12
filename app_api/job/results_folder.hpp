#pragma once

#include <filesystem>
#include <string_view>

#include <rondo/key.hpp>

#include "launch/deck/deck.hpp"

namespace rondo::job {

/// `output.directory`, or else a name that tells the runs of a scan apart.
std::filesystem::path choose_results_folder(const Parameters& parameters, const deck::Deck& deck);

/// Refuses a folder that `open_results_folder` could not or should not take. It changes nothing.
void check_results_folder(const Parameters& parameters, const std::filesystem::path& folder);

/// Moves earlier results to `folder.N` and says so, then makes the folder and saves the deck in it.
void open_results_folder(const std::filesystem::path& folder, std::string_view resolved_deck);

/// Makes or replaces a file in one step. A failure leaves what was there, and throws an `Error` with the system's
/// reason.
void write_file(const std::filesystem::path& file, std::string_view text);

}  // namespace rondo::job
