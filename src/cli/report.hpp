// What the commands print alike.
#pragma once

#include <cstdio>
#include <nlohmann/json.hpp>
#include <optional>

#include "src/cli/arguments.hpp"
#include "src/common/cache_server.hpp"

namespace cli {

using json = nlohmann::ordered_json;

void print(const std::string& text, std::FILE* to = stdout);

// One line, with a space after each comma and colon.
std::string line_of(const json& value);

// Null when unset.
template <class T>
json optional_json(const std::optional<T>& value) {
  return value ? json(*value) : json();
}

// For versions and targets.
template <class T>
json text_json(const std::optional<T>& value) {
  return value ? json(jw::to_string(*value)) : json();
}

template <class Range, class Convert>
json array_json(const Range& items, const Convert& convert) {
  json all = json::array();
  for (const auto& item : items) all.push_back(convert(item));
  return all;
}

// `code` is an image or a compiled source.
template <class Code>
json lowered_json(const arguments& given, const Code& code) {
  return array_json(given.options.source.name_expressions, [&code](const std::string& expression) {
    return json{{"expression", expression}, {"symbol", optional_json(code.lowered_name(expression))}};
  });
}

json diagnostics_json(const std::vector<jw::diagnostic>& notes);
json error_json(const jw::error& failure);
json plan_json(const jw::link_plan& plan);

// Null, and nothing, where no server is named.
json server_json(const std::optional<programs::server_report>& server);
std::string server_text(const std::optional<programs::server_report>& server);

void print_warnings(const std::vector<jw::diagnostic>& notes);
exit_status print_error(const jw::error& failure);
// The same, after its JSON or its plan.
exit_status report_failure(const arguments& given, const jw::error& failure,
                           const std::optional<jw::link_plan>& plan = std::nullopt);

// Standard output, unless a file goes there.
std::FILE* report_stream(const arguments& given);

}  // namespace cli
