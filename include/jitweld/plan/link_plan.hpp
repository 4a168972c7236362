// The record of how a link is routed.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "jitweld/core/error.hpp"
#include "jitweld/plan/verdict.hpp"

JITWELD_BEGIN

struct route_report {
  std::string name;
  support level = support::impossible;
  std::string text;  // the tool that serves, or why the route cannot
};

struct link_plan {
  std::string route;  // empty when there is none
  std::optional<arch> target;
  bool lto = false;
  std::vector<route_report> considered;  // in order, up to the one chosen
  std::vector<std::string> notes;        // what was taken from containers, added or split, and why
  std::optional<error> failure;          // why there is no route

  std::string explain() const {
    std::string text = detail::cat({"route: ", route.empty() ? "none" : route});
    if (target) text += detail::cat({" for ", *target});
    text += lto ? ", with LTO\n" : "\n";
    for (const route_report& report : considered) {
      const char* word = report.level == support::impossible ? "passed over " : "chose ";
      text += detail::cat({"  ", word, report.name, ": ", report.text, "\n"});
    }
    for (const std::string& note : notes) text += detail::cat({"  ", note, "\n"});
    if (failure) text += detail::cat({"  error[", to_string(failure->kind()), "]: ", failure->message(), "\n"});
    return text;
  }
};

JITWELD_END
