#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "store/files/receipts.hpp"

namespace reel::fleet {

/// Durably makes the stub of `file`, which is the closed part `number` of the recording `id`, and deletes the stubs
/// that no restart would read any more. Throws Error.
void leave_stub(const std::filesystem::path& file, const store::Receipts& receipts, const std::string& id,
                std::uint64_t number);

}  // namespace reel::fleet
