#include "store/files/overlap_check.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include "os/error.hpp"
#include "sqlite/sidecars.hpp"
#include "store/files/output_lock.hpp"
#include "store/files/part_names.hpp"
#include "store/format/notes.hpp"
#include "store/read/file_view.hpp"

namespace reel::store {
namespace {

namespace fs = std::filesystem;

Error refusal(const fs::path& output, std::string_view why, Errc code = Errc::invalid_argument) {
  return {code, fmt::format("{} {}; name another output", os::printable(output.native()), why)};
}

bool is_same_file(const fs::path& first, const fs::path& second) {
  std::error_code ignored;
  return first == second || fs::equivalent(first, second, ignored);
}

/// A recorder claims the number 0 for all its parts, also before it has written any.
bool is_being_recorded(const fs::path& name) { return is_claimed(part_file(name, 0)); }

bool is_from_a_recorder(const fs::path& file) {
  try {
    return FileView(file).ledger().meta.contains(recording_note);
  } catch (const Error&) {
    return sqlite::is_database(file);  // It may be locked, or damaged.
  }
}

/// Cuts may take the names of parts among themselves, as when each part is copied to another folder.
void require_no_part(const fs::path& output, const std::vector<fs::path>& input_files) {
  const std::optional<fs::path> name = name_of_part(output);
  if (!name) return;
  std::vector<fs::path> siblings{*name};
  for (const auto& [number, file] : numbered_files(*name)) siblings.push_back(file);
  const auto is_run = [&](const fs::path& file) {
    return sqlite::is_present(file) &&
           (file == *name || std::ranges::count(input_files, file) > 0 || is_from_a_recorder(file));
  };
  if (is_being_recorded(*name) || std::ranges::any_of(siblings, is_run)) {
    throw refusal(output, fmt::format("would become a part of {}", os::printable(name->filename().native())));
  }
}

}  // namespace

void require_apart(const fs::path& output, std::span<const fs::path> inputs) {
  if (inputs.empty()) return;  // One of thousands of images must not cost a listing of their folder.
  std::vector<fs::path> input_files;
  for (const fs::path& input : inputs) {
    if (has_part_name(output) && is_same_file(output.parent_path(), input)) {
      throw refusal(output, "would become a part of the folder that it is made from");
    }
    for (const fs::path& part : list_parts(input)) {
      bool same = is_same_file(output, part);
      for (const auto suffix : sqlite::sidecar_suffixes) same = same || output == sqlite::sidecar(part, suffix);
      if (same) throw refusal(output, "is an input");
      input_files.push_back(part);
    }
  }
  if (is_being_recorded(output)) throw refusal(output, "is a running recorder's output", Errc::in_use);
  for (const auto& [number, file] : numbered_files(output)) {
    if (!sqlite::is_database(file)) continue;
    throw refusal(output, fmt::format("is the name of a run in parts, such as {}, and would hide them",
                                      os::printable(file.filename().native())));
  }
  require_no_part(output, input_files);
}

}  // namespace reel::store
