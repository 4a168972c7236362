// jitweld-embed: compiles fragments of device code, and writes them and a bundle of headers as C++. jitweld_embed runs
// it.
//
// Its arguments are pairs, of which most may be repeated: name, output (without .hpp and .cpp), depfile, format, arch,
// base, fragment, header, include, define and flag, each followed by its value. From CMake, a key that ends in -list
// is followed by a list, which may be empty once its generator expressions are evaluated. Its paths are relative to the
// value of source-dir.
#include <cstdio>
#include <filesystem>
#include <jitweld/jitweld.hpp>
#include <jitweld/or_throw.hpp>
#include <map>

#include "depfile.hpp"

namespace {

namespace jw = jitweld;
namespace os = jw::detail::os;
using jw::detail::cat;
using arguments = std::map<std::string, std::vector<std::string>>;
using compiler =
    jw::basic_linker<std::variant<jw::cuda_source>, jw::system_probe, jw::whole_program<jw::ptxas_compiler>>;

[[noreturn]] void refuse(std::initializer_list<jw::detail::text_piece> message) {
  throw jw::exception(jw::detail::fail(jw::error_kind::bad_option, message));
}

std::string last_of(arguments& given, const std::string& key, const std::string& otherwise = {}) {
  return given[key].empty() ? otherwise : given[key].back();
}

// LTO-IR and PTX link for any later target.
jw::arch target_of(arguments& given, const jw::toolchain& tools) {
  if (const std::string named = last_of(given, "arch"); !named.empty()) {
    if (const std::optional<jw::arch> target = jw::parse_arch(named)) return *target;
    refuse({"'", named, "' is not an architecture. Name one such as sm_80."});
  }
  const jw::toolchain now = jw::detail::current_tools(tools);
  const jw::detail::found_tool& nvrtc = jw::detail::find_nvrtc(now);
  for (const jw::detail::arch_row& row : jw::detail::architectures) {
    if (nvrtc.version && jw::detail::may_know(*nvrtc.version, jw::sm(row.number))) return jw::sm(row.number);
  }
  throw jw::exception({jw::error_kind::tool_missing, nvrtc.missing});
}

// The C++ of the arrays, and of the values that borrow them. A name is an array too, so it needs no escapes.
class source_writer {
 public:
  std::string borrowed(std::string_view content) {
    const std::string name = cat({"data", ++count_});
    arrays += cat({"alignas(8) const unsigned char ", name, "[] = {"});
    for (std::size_t i = 0; i < content.size(); ++i)
      arrays.append(i % 32 == 0 ? "\n" : "").append(std::to_string(static_cast<unsigned char>(content[i]))) += ',';
    arrays += "0};\n";
    return cat({"jitweld::bytes::borrow(", name, ", ", content.size(), ")"});
  }

  std::string named(const std::string& name, std::string_view content) {
    return cat({"{std::string(", borrowed(name), ".view()), ", borrowed(content), "}"});
  }

  std::string arrays;

 private:
  unsigned count_ = 0;
};

void write(const std::string& path, const std::string& text) {
  if (const int cause = os::replace_file(path, text, os::write_mode::create_public); cause != 0)
    refuse({path, " cannot be written: ", std::strerror(cause), ". Check the build folder."});
}

void embed(arguments given) {
  const std::string name = last_of(given, "name");
  const std::string output = last_of(given, "output");
  const std::string base = last_of(given, "base", ".");
  const std::string format = last_of(given, "format", "ltoir");
  const auto is_odd = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '_'; };
  if (name.empty() || jw::detail::is_digit(name[0]) || jw::detail::any_of(name, is_odd))
    refuse({"the name '", name, "' cannot be a C++ namespace. Use letters, digits and _."});
  if (format != "ltoir" && format != "ptx") refuse({"the format is '", format, "'. Give ltoir or ptx."});
  const auto relative = [&base](const std::string& path) {
    namespace fs = std::filesystem;
    return fs::absolute(path)
        .lexically_normal()
        .lexically_relative(fs::absolute(base).lexically_normal())
        .generic_string();
  };

  jw::toolchain_options tools;
  tools.host_uses_compilers = false;
  const jw::linker_config config{jw::toolchain(tools), jw::cache::none(), {}, nullptr};
  jw::link_options options;
  if (!given["fragment"].empty()) options.target = target_of(given, config.toolchain);
  options.source = {given["include"], given["define"], {}, {}, given["flag"]};
  options.source.include_dirs.push_back(base);

  source_writer writer;
  std::vector<std::string> fragments;
  std::vector<std::string> headers;
  std::vector<std::string> read = given["header"];
  for (const std::string& path : given["fragment"]) {
    const jw::compiled_source made =
        jw::or_throw(compiler(config).compile(jw::or_throw(jw::cuda_source::from_file(path)),
                                              format == "ptx" ? jw::code_kind::ptx : jw::code_kind::ltoir, options));
    for (const jw::diagnostic& note : made.warnings()) std::fprintf(stderr, "%s\n", to_string(note).c_str());
    fragments.push_back(cat({"jitweld::", format, writer.named(relative(path), made.content().view())}));
    read.push_back(path);
    jw::detail::append(read, made.headers());
  }
  for (const std::string& path : given["header"])
    headers.push_back(writer.named(relative(path), jw::or_throw(os::read_file(path)).view()));

  const std::string notice = "// Written by jitweld_embed.\n";
  write(output + ".hpp",
        cat({notice, "#pragma once\n\n#include <jitweld/compiled.hpp>\n\nnamespace ", name,
             " {\n\nconst jitweld::code_library& library();\nconst jitweld::header_bundle& headers();\n\n}\n"}));
  // Never destroyed, as a link may run during exit.
  write(
      output + ".cpp",
      cat({notice, "#include \"", name, ".hpp\"\n\nnamespace {\n", writer.arrays, "}\n\nconst jitweld::code_library& ",
           name, "::library() {\n  static const auto& all = *new jitweld::code_library{\n",
           jw::detail::join(fragments, ",\n"), "};\n  return all;\n}\n\nconst jitweld::header_bundle& ", name,
           "::headers() {\n  static const auto& all = *new "
           "jitweld::header_bundle(std::vector<jitweld::source_header>{\n",
           jw::detail::join(headers, ",\n"), "});\n  return all;\n}\n"}));
  if (const std::string path = last_of(given, "depfile"); !path.empty())
    write(path, programs::make_rule(output + ".cpp", read).text());
}

void add_list(arguments& given, const std::string& key, std::string_view list) {
  const bool is_path = jw::detail::is_listed({"base", "include", "fragment", "header"}, key);
  const std::filesystem::path folder = last_of(given, "source-dir");
  for (const std::string_view item : jw::detail::split(list, ';')) {
    if (!item.empty()) given[key].push_back(is_path ? (folder / item).lexically_normal().string() : std::string(item));
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    arguments given;
    for (int i = 1; i + 1 < argc; i += 2) {
      if (jw::detail::ends_with(argv[i], "-list")) {
        add_list(given, std::string(jw::detail::before(argv[i], "-list")), argv[i + 1]);
      } else {
        given[argv[i]].emplace_back(argv[i + 1]);
      }
    }
    embed(given);
  } catch (const jw::exception& failure) {
    std::fprintf(stderr, "%sjitweld_embed: %s\n", failure.error().log().c_str(), failure.what());
    return 1;
  }
}
