#include "src/cli/report.hpp"

namespace cli {

void print(const std::string& text, std::FILE* to) { std::fwrite(text.data(), 1, text.size(), to); }

// File names need not be UTF-8, and JSON must be: a stray byte becomes U+FFFD.
std::string line_of(const json& value) {
  const std::string lines = value.dump(0, ' ', false, json::error_handler_t::replace);
  return jw::detail::replace_all(jw::detail::replace_all(lines, ",\n", ", "), "\n", "") + "\n";
}

json diagnostics_json(const std::vector<jw::diagnostic>& notes) {
  return array_json(notes, [](const jw::diagnostic& note) {
    return json{{"severity", note.level == jw::severity::error ? "error" : "warning"},
                {"input", note.input},
                {"line", note.line},
                {"message", note.message}};
  });
}

json error_json(const jw::error& failure) {
  return {{"kind", to_string(failure.kind())},
          {"message", failure.message()},
          {"vendor_status", failure.vendor_status()},
          {"log", failure.log()},
          {"diagnostics", diagnostics_json(failure.diagnostics())}};
}

json plan_json(const jw::link_plan& plan) {
  const auto route = [](const jw::route_report& one) {
    return json{{"name", one.name}, {"serves", one.level != jw::support::impossible}, {"why", one.text}};
  };
  return {{"route", plan.route}, {"target", text_json(plan.target)},
          {"lto", plan.lto},     {"considered", array_json(plan.considered, route)},
          {"notes", plan.notes}, {"quick", plan.quick}};
}

json server_json(const std::optional<programs::server_report>& server) {
  if (!server) return {};
  return {{"url", server->url}, {"keys", optional_json(server->keys)}, {"fault", server->fault}};
}

std::string server_text(const std::optional<programs::server_report>& server) {
  if (!server) return {};
  if (!server->keys) return server->fault + "\n";
  return jw::detail::cat({"cache server: ", server->url, ", ", *server->keys, " keys\n"});
}

void print_warnings(const std::vector<jw::diagnostic>& notes) {
  for (const jw::diagnostic& note : notes) print(to_string(note) + "\n", stderr);
}

exit_status print_error(const jw::error& failure) {
  print("error[" + std::string(to_string(failure.kind())) + "]: " + failure.message() + "\n", stderr);
  if (failure.diagnostics().size() > 1) {
    for (const jw::diagnostic& note : failure.diagnostics()) print("  " + to_string(note) + "\n", stderr);
  }
  return exit_status::failure;
}

exit_status report_failure(const arguments& given, const jw::error& failure, const std::optional<jw::link_plan>& plan) {
  if (given.json) {
    print(line_of({{"ok", false}, {"error", error_json(failure)}, {"plan", plan ? plan_json(*plan) : json()}}));
  } else if (plan) {
    print(plan->explain(), report_stream(given));
  }
  print_error(failure);
  if (given.options.verbose) print(failure.log(), stderr);
  return exit_status::failure;
}

std::FILE* report_stream(const arguments& given) {
  return jw::detail::is_listed({given.output, given.depfile, given.trace}, standard_stream) ? stderr : stdout;
}

}  // namespace cli
