// The record of how a link is routed.
#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/api/core/arch.hpp"
#include "jitweld/api/core/error.hpp"

JITWELD_BEGIN

enum class support : unsigned char { supported, unguaranteed, impossible };

enum class link_step : unsigned char {
  // The stages, which follow each other.
  validate,
  read_inputs,
  select_route,
  look_up,
  resolve_symbols,
  run_lto,
  split_ptx,
  compile_pieces,
  final_link,
  verify,
  // The work on one input, within a stage.
  read,
  compile_source,
  parse,
  cut,
  compile_piece,
  list_symbols,  // of LTO-IR
  optimise,      // a group of kernels under LTO, or one input of a quick link
};

constexpr std::string_view to_string(link_step step) {
  constexpr std::string_view names[] = {
      "validate",       "read_inputs",  "select_route", "look_up", "resolve_symbols", "run_lto", "split_ptx",
      "compile_pieces", "final_link",   "verify",       "read",    "compile_source",  "parse",   "cut",
      "compile_piece",  "list_symbols", "optimise"};
  return names[static_cast<unsigned>(step)];
}

struct timed_step {
  link_step step = link_step::validate;
  std::string input;                  // empty for a stage
  std::chrono::nanoseconds start{0};  // since the link began
  std::chrono::nanoseconds duration{0};
  // Of a piece or a group.
  std::size_t ptx_bytes = 0;
  std::vector<std::string> kernels = {};
};

struct route_report {
  std::string name;
  support level = support::impossible;
  std::string text;  // the tool that serves, or why the route cannot
};

struct link_plan {
  std::string route;  // empty when there is none
  std::optional<arch> target;
  bool lto = false;
  std::vector<route_report> considered;   // in order, up to the one chosen
  std::vector<std::string> notes;         // what was taken from containers, added or split, and why
  std::optional<error> failure;           // why there is no route
  std::vector<timed_step> steps = {};     // in the order in which they ended; not stored with an image
  bool quick = false;                     // its LTO-IR is compiled input by input, with no inlining between them
  std::vector<std::string> headers = {};  // the files that its sources include, but for the toolkit's; not stored
  // Nor are these stored with an image.
  std::vector<retry_cause> retries = {};  // why each attempt before the last one ended; the notes say more
  bool whole_program = false;             // a single PTX or source got whole-program code
  std::size_t lto_groups = 0;             // 0 if LTO runs in one link

  std::string explain() const {
    std::string text = detail::cat({"route: ", route.empty() ? "none" : route});
    if (target) text += detail::cat({" for ", *target});
    text += lto ? ", with LTO\n" : quick ? ", quick\n" : "\n";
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
