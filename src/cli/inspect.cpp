// jitweld inspect
#include <jitweld/utility/inspect.hpp>

#include "src/cli/commands.hpp"
#include "src/cli/files.hpp"
#include "src/cli/report.hpp"

namespace cli {
namespace {

json entry_json(const jw::entry_info& entry) {
  const auto symbol = [](const jw::symbol& one) {
    return json{{"name", one.name},
                {"kind", to_string(one.kind)},
                {"binding", to_string(one.binding)},
                {"defined", one.defined},
                {"size", one.size},
                {"signature", one.signature}};
  };
  return json{{"name", entry.name},
              {"kind", to_string(entry.kind)},
              {"arch", to_string(entry.target)},
              {"producer", text_json(entry.producer)},
              {"ptx_isa", text_json(entry.ptx_version)},
              {"relocatable", entry.relocatable},
              {"symbols", entry.symbols ? array_json(*entry.symbols, symbol) : json()}};
}

json file_json(const std::string& file, const jw::result<jw::code_info>& info) {
  if (!info) return json{{"name", file}, {"error", error_json(info.error())}};
  return json{{"name", file},
              {"kind", to_string(info->kind)},
              {"relocatable", info->relocatable},
              {"entries", array_json(info->entries, entry_json)}};
}

void print_info(const jw::code_info& info) {
  std::string text = info.name + ": " + std::string(to_string(info.kind));
  if (!info.relocatable) text += ", not relocatable (built without -rdc=true, or already linked)";
  if (info.relocatable && info.entries.empty() && info.kind != jw::code_kind::cuda_source) text += ", no device code";
  for (const jw::entry_info& entry : info.entries) {
    text += "\n  " + (entry.name == info.name ? "" : entry.name + ": ") + std::string(to_string(entry.kind));
    text += " for " + to_string(entry.target);
    if (entry.ptx_version) text += ", PTX ISA " + to_string(*entry.ptx_version);
    if (entry.producer) text += ", from CUDA " + to_string(*entry.producer);
    if (entry.producer && entry.kind == jw::code_kind::ltoir) text += " or later";
    if (!entry.symbols) {
      text += ", symbols hidden";
      continue;
    }
    for (const jw::symbol& one : *entry.symbols) {
      text += one.defined ? "\n    defines " + std::string(to_string(one.binding)) + " " : "\n    needs ";
      text += std::string(to_string(one.kind)) + " " + one.name;
      if (one.size != 0) text += ", " + std::to_string(one.size) + " bytes";
    }
  }
  print(text + "\n");
}

}  // namespace

exit_status run_inspect(const arguments& given) {
  exit_status status = exit_status::success;
  const jw::linker_config config = make_config(given);
  const json files = array_json(given.files, [&](const std::string& file) {
    const jw::result<jw::linkable_code> code = read_input(given, file);
    const jw::result<jw::code_info> info = code ? jw::inspect(*code, config) : code.error();
    if (!info) status = print_error(info.error());
    if (info && !given.json) print_info(*info);
    return given.json ? file_json(file, info) : json();
  });
  if (given.json) print(line_of(json{{"ok", status == exit_status::success}, {"files", files}}));
  return status;
}

}  // namespace cli
