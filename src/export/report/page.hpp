#pragma once

#include <string>

#include "export/report/findings.hpp"

namespace reel::exports {

/// The whole HTML document.
[[nodiscard]] std::string render_page(const Survey& survey, const std::vector<Finding>& findings);

}  // namespace reel::exports
