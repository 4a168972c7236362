#include "src/cli/files.hpp"

#include <cerrno>
#include <filesystem>
#include <jitweld/utility/read_code.hpp>

#include "src/embed/depfile.hpp"

namespace cli {
namespace {

namespace fs = std::filesystem;
namespace os = jw::detail::os;

jw::result<void> check_not_written(const arguments& given, const std::string& file) {
  for (const std::string* written : {&given.output, &given.depfile, &given.trace}) {
    if (std::error_code ignored; *written != standard_stream && fs::equivalent(file, *written, ignored))
      return jw::error(jw::error_kind::bad_option,
                       file + " is both an input and the output. Give the output another name.");
  }
  return {};
}

int write_to(std::FILE* file, std::string_view content) {
  return file != nullptr && std::fwrite(content.data(), 1, content.size(), file) == content.size() &&
                 std::fflush(file) == 0
             ? 0
             : errno;
}

// Returns 0 or an errno value.
int write_to(const std::string& name, std::string_view content) {
  if (name == standard_stream) return write_to(stdout, content);
  std::error_code fault;
  const fs::path path = fs::weakly_canonical(name, fault);
  if (!fault && (!fs::exists(name, fault) || fs::is_regular_file(name, fault)))
    return os::replace_file(path.string(), content, os::write_mode::create_public);
  // A device or a pipe cannot be replaced.
  std::FILE* file = std::fopen(name.c_str(), "wb");
  const int cause = write_to(file, content);
  if (file != nullptr) std::fclose(file);
  return cause;
}

// Two outputs may share a device, such as /dev/null.
bool is_same_output(const std::string& first, const std::string& second) {
  if (first.empty() || second.empty()) return false;
  if (first == standard_stream || second == standard_stream) return first == second;
  std::error_code ignored;
  if (fs::exists(first, ignored)) return fs::is_regular_file(first, ignored) && fs::equivalent(first, second, ignored);
  const auto resolved = [&ignored](const std::string& name) {
    return fs::weakly_canonical(fs::absolute(name, ignored), ignored);
  };
  return resolved(first) == resolved(second);
}

}  // namespace

jw::result<void> check_outputs(const arguments& given) {
  const std::pair<const char*, const std::string&> outputs[] = {
      {"-o", given.output}, {"-MF", given.depfile}, {"--trace", given.trace}};
  for (const auto* first = std::begin(outputs); first != std::end(outputs); ++first) {
    for (const auto* second = first + 1; second != std::end(outputs); ++second) {
      if (!is_same_output(first->second, second->second)) continue;
      return jw::detail::fail(jw::error_kind::bad_option, {first->first, " and ", second->first, " both write to ",
                                                           second->second, ". Give each a name of its own."});
    }
  }
  return {};
}

jw::result<jw::linkable_code> read_input(const arguments& given, const std::string& file) {
  const bool is_stream = file == standard_stream;
  if (auto safe = is_stream ? jw::result<void>() : check_not_written(given, file); !safe) return safe.error();
  const jw::result<jw::bytes> content = is_stream ? os::read_stream(stdin, "standard input") : os::read_file(file);
  if (!content) return content.error();
  const std::string name = is_stream ? "stdin" : file;
  const bool is_source = (given.text_is_cuda || given.what == command::compile) &&
                         std::holds_alternative<jw::cuda_source>(jw::detect_code(name + ".cu", *content));
  return is_source ? jw::cuda_source{name, *content} : jw::detect_code(name, *content);
}

jw::result<void> write_file(const std::string& name, std::string_view content) {
  const int cause = write_to(name, content);
  if (cause == 0) return {};
  return jw::error(jw::error_kind::bad_option,
                   name + " cannot be written: " + std::strerror(cause) + ". Give a path in a writable folder.");
}

jw::result<void> write_output(const arguments& given, const jw::bytes& code, const std::vector<std::string>& headers) {
  std::vector<std::string> read;
  for (const std::string& file : given.files) jw::detail::add_if(read, file != standard_stream, file);
  for (const std::string& header : headers) {
    if (auto safe = check_not_written(given, header); !safe) return safe;
    jw::detail::add_once(read, header);
  }
  const programs::make_rule rule(given.output, read);
  if (const std::optional<std::string> name = given.depfile.empty() ? std::nullopt : rule.misread_name()) {
    return jw::detail::fail(jw::error_kind::bad_option, {"-MF cannot write '", *name,
                                                         "' so that Make reads it as one file. Rename it, or name it "
                                                         "through a symbolic link."});
  }
  if (auto written = given.output.empty() ? jw::result<void>() : write_file(given.output, code.view()); !written)
    return written;
  return given.depfile.empty() ? jw::result<void>() : write_file(given.depfile, rule.text());
}

}  // namespace cli
