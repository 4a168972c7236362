// What the commands print alike.
#pragma once

#include <cstdio>
#include <jitweld/jitweld.hpp>

#include "src/cli/arguments.hpp"
#include "src/cli/json.hpp"

namespace cli {

inline void print(const std::string& text, std::FILE* to = stdout) { std::fwrite(text.data(), 1, text.size(), to); }

// For versions and targets; null when unset.
template <class T>
json text_json(const std::optional<T>& value) {
  return value ? json(jw::to_string(*value)) : json();
}

inline json diagnostics_json(const std::vector<jw::diagnostic>& notes) {
  return json::array(notes, [](const jw::diagnostic& note) {
    return json::object({{"severity", note.level == jw::severity::error ? "error" : "warning"},
                         {"input", note.input},
                         {"line", note.line},
                         {"message", note.message}});
  });
}

inline json error_json(const jw::error& failure) {
  return json::object({{"kind", to_string(failure.kind())},
                       {"message", failure.message()},
                       {"vendor_status", failure.vendor_status()},
                       {"log", failure.log()},
                       {"diagnostics", diagnostics_json(failure.diagnostics())}});
}

inline json plan_json(const jw::link_plan& plan) {
  const auto route = [](const jw::route_report& one) {
    return json::object({{"name", one.name}, {"serves", one.level != jw::support::impossible}, {"why", one.text}});
  };
  return json::object({{"route", plan.route},
                       {"target", text_json(plan.target)},
                       {"lto", plan.lto},
                       {"considered", json::array(plan.considered, route)},
                       {"notes", json::array(plan.notes)}});
}

// Returns the exit status.
inline int print_error(const jw::error& failure) {
  print("error[" + std::string(to_string(failure.kind())) + "]: " + failure.message() + "\n", stderr);
  if (failure.diagnostics().size() > 1) {
    for (const jw::diagnostic& note : failure.diagnostics()) print("  " + to_string(note) + "\n", stderr);
  }
  return 1;
}

}  // namespace cli
