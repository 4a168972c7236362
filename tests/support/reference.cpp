#include "tests/support/reference.hpp"
#include "jitweld/detail/cuda/calls/nvrtc_call.hpp"
#include "tests/support/cubin_sections.hpp"

#include "jitweld/detail/code/formats/elf.hpp"
#include "jitweld/detail/cuda/search/nvjitlink.hpp"

namespace test {

using namespace jw::detail;

namespace {

jw::result<jw::bytes> vendor_link(const std::vector<jw::linkable_code>& inputs, std::vector<std::string> flags,
                                  const jw::linker_config& values) {
  const found_tool& library = find_nvjitlink(values.toolchain);
  const nvjitlink_api api = must(nvjitlink_api::open(library));
  if (library.version >= jw::cuda(12, 2)) flags.emplace_back("--no-cache");
  nvjitlink_api::handle handle = nullptr;
  REQUIRE(api.create(&handle, static_cast<std::uint32_t>(flags.size()), c_strings(flags).data()) == 0);
  const at_exit destroy([&] { api.destroy(&handle); });
  int status = 0;
  for (const jw::linkable_code& code : inputs) {
    constexpr int types[] = {2, 0, 1, 4, 5, 6, 3};  // in the order of code_kind
    const input_ptr one = input_of(code);
    if (status == 0)
      status = api.add(handle, types[code.index()], one->content.data(), one->content.size(), one->name.c_str());
  }
  if (status != 0 || api.complete(handle) != 0)
    return jw::error(jw::error_kind::link_failed, api.error_log.text(handle));
  return jw::bytes(api.cubin.binary(handle));
}

}  // namespace

jw::bytes direct_link(const std::vector<jw::linkable_code>& inputs, std::vector<std::string> flags,
                      const jw::linker_config& values) {
  return must(vendor_link(inputs, std::move(flags), values));
}

std::optional<jw::bytes> try_direct_link(const std::vector<jw::linkable_code>& inputs, std::vector<std::string> flags,
                                         const jw::linker_config& values) {
  const jw::result<jw::bytes> cubin = vendor_link(inputs, std::move(flags), values);
  return cubin ? std::optional(*cubin) : std::nullopt;
}

jw::bytes direct_ptxas(const jw::bytes& ptx, std::vector<std::string> flags, const jw::linker_config& values) {
  const scratch folder;
  flags.insert(flags.begin(), find_ptxas(values.toolchain).path);
  append(flags, {"-o", folder.path("out"), folder.write("in.ptx", ptx.view())});
  const ran done = run(flags);
  REQUIRE_MESSAGE(done.status == 0, done.err);
  return must(os::read_file(folder.path("out")));
}

jw::bytes direct_nvrtc(const std::string& source, jw::code_kind output, std::vector<std::string> flags,
                       const jw::linker_config& values) {
  return direct_nvrtc(jw::cuda_source{"direct.cu", source}, output, std::move(flags), values);
}

jw::bytes direct_nvrtc(const jw::cuda_source& source, jw::code_kind output, std::vector<std::string> flags,
                       const jw::linker_config& values) {
  flags.emplace_back("--no-cache");
  const tool_call call{flags, {{source.name(), jw::code_kind::cuda_source, source.content().view()}}, output};
  const tool_result made = must(run_nvrtc(find_nvrtc(values.toolchain), call));
  REQUIRE_MESSAGE(made.status == 0, made.logs.at(0).info);
  return made.code;
}

void expect_same_sections(const jw::bytes& ours, const jw::bytes& reference) {
  CHECK(join(differing_sections(ours.view(), reference.view())).substr(0, 1000) == "");
}

std::multimap<std::string, std::string> meaning_of(const jw::bytes& cubin) {
  const elf_file elf = must(read_elf("cubin", cubin.view()));
  const std::string_view symbols = elf.section(".symtab");
  const auto content_of = [&](std::uint64_t at) {
    const std::string_view data = elf.sections[u16_at(symbols, at + 6)].data;
    return data.substr(std::min<std::uint64_t>(u64_at(symbols, at + 8), data.size()), u64_at(symbols, at + 16));
  };
  // A string literal is known by its text, since pieces number them anew.
  const auto name_of = [&](std::uint64_t at) {
    const std::string name = elf.section(".strtab").data() + u32_at(symbols, at);
    const bool is_literal = starts_with(name, "$str") || starts_with(name, "__unnamed_") || starts_with(name, "_$_str");
    return is_literal ? cat({"literal ", content_of(at)}) : name;
  };

  std::multimap<std::string, std::string> meaning;
  for (std::uint64_t at = 0; at < symbols.size(); at += 24) {
    const std::string_view section =
        u16_at(symbols, at + 6) < elf.sections.size() ? elf.sections[u16_at(symbols, at + 6)].name : "";
    const bool is_data = starts_with(section, ".nv.global") || section == ".nv.constant3";
    if ((u8_at(symbols, at + 4) & 15) == 3 || !is_data) continue;
    meaning.emplace("variable " + name_of(at), cat({u64_at(symbols, at + 16), " ", content_of(at)}));
  }
  for (const elf_section& section : elf.sections) {
    if (starts_with(section.name, ".text.") || starts_with(section.name, ".nv.constant") ||
        (starts_with(section.name, ".nv.shared.") && section.size != 0)) {
      meaning.emplace(section.name, cat({section.size, " ", section.data}));
    }
    if (section.type != elf::section_type::rela && section.type != elf::section_type::rel) continue;
    const std::string_view target = elf.sections[section.info].name;
    const bool is_code = starts_with(target, ".text.");
    for (std::uint64_t at = 0; (is_code || starts_with(target, ".nv.global")) && at < section.size;
         at += section.type == elf::section_type::rela ? 24 : 16) {
      const std::uint64_t addend = section.type == elf::section_type::rela ? u64_at(section.data, at + 16) : 0;
      meaning.emplace(cat({"reference in ", target, " at ", is_code ? u64_at(section.data, at) : 0, " to ",
                           name_of(std::uint64_t{24} * u32_at(section.data, at + 12))}),
                      cat({u32_at(section.data, at + 8), " ", addend}));
    }
  }
  return meaning;
}

void expect_same_meaning(const jw::bytes& ours, const jw::bytes& reference) {
  const auto sorted = [](const jw::bytes& cubin) {
    const auto meaning = meaning_of(cubin);
    // Pieces may each have a copy of a function.
    return std::set<std::pair<std::string, std::string>>(meaning.begin(), meaning.end());
  };
  const auto first = sorted(ours);
  const auto second = sorted(reference);
  REQUIRE(!second.empty());
  std::vector<std::pair<std::string, std::string>> differing;
  std::set_symmetric_difference(first.begin(), first.end(), second.begin(), second.end(),
                                std::back_inserter(differing));
  std::string names;
  for (const auto& one : differing) names += one.first.substr(0, 200) + "\n";
  CHECK_MESSAGE(differing.empty(), names.substr(0, 2000));
}

std::string inflated(std::string_view ptx) {
  return replace_all(ptx, "\n{\n", cat({"\n{", std::string(large, ' '), "\n"}));
}

std::size_t pieces_in(const jw::linked_image& image) {
  if (gave_up_a_shortcut(image)) return 1;
  std::map<std::string, std::size_t> compiles;  // by input
  std::size_t most = 1;
  for (const jw::timed_step& step : image.plan().steps) {
    if (step.step == jw::link_step::compile_piece) most = std::max(most, ++compiles[step.input]);
  }
  return most;
}

bool gave_up_a_shortcut(const jw::linked_image& image) {
  const std::vector<jw::retry_cause>& retries = image.plan().retries;
  return std::count(retries.begin(), retries.end(), jw::retry_cause::cutting_failed) != 0;
}

std::size_t count_steps(const jw::linked_image& image, jw::link_step step) {
  const std::vector<jw::timed_step>& steps = image.plan().steps;
  return static_cast<std::size_t>(
      std::count_if(steps.begin(), steps.end(), [step](const jw::timed_step& one) { return one.step == step; }));
}

}  // namespace test
