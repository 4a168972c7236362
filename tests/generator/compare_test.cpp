// Generated programs, linked by jitweld and by plain nvJitLink or ptxas.
#include "tests/generator/scenario.hpp"
#include "tests/support/cubin_facts.hpp"

namespace test::generator_compare_test {

using namespace generator;

// Every function takes this many, and ptxas gives them to some kernels that call none.
constexpr unsigned abi_registers = 24;

// The vendor's fault with weak definitions; empty if the cubin does not show it.
std::string lost_address(const cubin_facts& facts) {
  for (const auto& [variable, count] : facts.addresses) {
    const unsigned expected = contains(variable, "table_")                                       ? 2
                              : contains(variable, "pointer_") || variable.rfind("_ZTV", 0) == 0 ? 1
                                                                                                 : 0;
    if (count < expected) return variable + " has a null entry";
  }
  return facts.unlisted_addresses.empty() ? "" : *facts.unlisted_addresses.begin() + " is not in the call graph";
}

// The sorts and owners of the facts that differ. Functions that no kernel can reach do not count.
std::string differences(const cubin_facts& ours, const cubin_facts& vendors) {
  std::set<std::pair<std::string, std::string>> keys;
  for (const cubin_facts* facts : {&ours, &vendors}) {
    for (const auto& [key, value] : facts->values) keys.insert(key);
  }
  std::string list;
  for (const auto& key : keys) {
    const auto& [sort, owner] = key;
    // The flags for hardware workarounds differ between ptxas 13.5.37 and nvJitLink 13.5.79, for any kernel.
    if (sort == "attribute 54") continue;
    const bool is_function = ours.values.count({"code", owner}) + vendors.values.count({"code", owner}) != 0;
    if (is_function && ours.reachable.count(owner) + vendors.reachable.count(owner) == 0) continue;
    const auto mine = ours.values.find(key);
    const auto theirs = vendors.values.find(key);
    const bool in_both = mine != ours.values.end() && theirs != vendors.values.end();
    if (in_both && mine->second == theirs->second) continue;
    if (in_both && sort == "registers" &&
        std::max(ours.registers.at(owner), vendors.registers.at(owner)) <= abi_registers)
      continue;
    list += cat({sort, " of ", owner, "; "});
  }
  return list;
}

struct tally {
  unsigned equal = 0;
  unsigned no_worse = 0;
  unsigned vendor_wrong = 0;
  unsigned refused = 0;
  unsigned cut = 0;
  unsigned whole_programs = 0;
  unsigned whole_programs_cut = 0;
};

void compare_with_ptxas(const scenario& given, const jw::linked_image& image, const jw::linker_config& values) {
  // A debug compile would spoil the NVRTC that makes the reference.
  if (given.options.debug && std::holds_alternative<jw::cuda_source>(given.inputs.at(0))) return;
  // The ptxas within NVRTC may be of another patch level than the program.
  if (image.plan().route == "nvrtc") {
    std::vector<std::string> flags{given.ptxas_flags.at(0)};
    for (std::size_t i = 1; i < given.ptxas_flags.size(); ++i)
      flags.push_back(given.ptxas_flags[i] == "-lineinfo" ? "-lineinfo" : "-Xptxas=" + given.ptxas_flags[i]);
    return expect_same_sections(
        image.code(), direct_nvrtc(std::get<jw::cuda_source>(given.inputs.at(0)), jw::code_kind::cubin, flags, values));
  }
  // The PTX that was linked, as a line table holds its text.
  const auto* given_ptx = std::get_if<jw::ptx>(&given.inputs.at(0));
  const jw::ptx& text = given_ptx != nullptr ? *given_ptx : std::get<jw::ptx>(given.vendor_inputs.at(0));
  std::vector<std::string> flags = given.ptxas_flags;
  if (given.options.debug) jw::detail::append(flags, {"--dont-merge-basicblocks", "--return-at-end"});
  expect_same_sections(image.code(), direct_ptxas(text.content(), flags, values));
  if (!is_cut_under(given.options)) CHECK(pieces_in(image) == 1);
}

void compare(const scenario& given, const jw::linker_config& values, tally& count) {
  const jw::result<jw::linked_image> image = linker(values).link(given.inputs, given.options);
  if (image && image->plan().whole_program) {
    CHECK(!gave_up_a_shortcut(*image));
    ++count.whole_programs;
    count.whole_programs_cut += pieces_in(*image) > 1 ? 1 : 0;
    return compare_with_ptxas(given, *image, values);
  }
  const std::optional<jw::bytes> reference = try_direct_link(given.vendor_inputs, given.vendor_flags, values);
  const std::optional<cubin_facts> vendors = reference ? std::optional(cubin_facts(reference->view())) : std::nullopt;
  const bool vendor_is_right = vendors && lost_address(*vendors).empty();
  if (!image) {
    // A function of another unit may not fit a kernel's launch bounds.
    CHECK_MESSAGE(!vendor_is_right, image.error().message());
    CHECK_MESSAGE(image.error().kind() == jw::error_kind::register_limit, image.error().message());
    ++count.refused;
    return;
  }
  count.cut += pieces_in(*image) > 1 ? 1 : 0;
  if (!is_cut_under(given.options)) CHECK(pieces_in(*image) == 1);
  const cubin_facts ours(image->code().view());
  CHECK(lost_address(ours) == "");
  CHECK(!gave_up_a_shortcut(*image));
  for (const auto& [function, names] : ours.inlined) {
    for (const std::string& name : names) CHECK_MESSAGE(name.size() > 2, cat({function, " inlines '", name, "'"}));
  }
  if (!vendor_is_right) {
    ++count.vendor_wrong;
    return;
  }
  if (given.inputs.size() == 1 && !given.options.debug) CHECK(ours.inlined == vendors->inlined);
  const std::string differing = differences(ours, *vendors);
  if (differing.empty()) {
    ++count.equal;
    return;
  }
  ++count.no_worse;
  for (const std::string& kernel : vendors->kernels) {
    INFO(kernel, ": ", differing);
    CHECK(ours.registers.at(kernel) <= std::max(vendors->registers.at(kernel), abi_registers));
    CHECK(ours.stack_bytes.at(kernel) <= vendors->stack_bytes.at(kernel));
  }
}

void compare_all(const std::vector<seed>& all, const jw::linker_config& values) {
  tally count;
  for (const seed one : all) {
    const auto number = static_cast<std::uint32_t>(one);
    const int targets[] = {80, 90, 90, 100, 120};
    INFO("seed ", number);
    compare(make_scenario(one, jw::sm(targets[number % 5]), values), values, count);
  }
  MESSAGE(cat({count.equal, " equal, ", count.no_worse, " no worse, ", count.vendor_wrong, " wrong from the vendor, ",
               count.refused, " refused; ", count.cut, " cut. ", count.whole_programs, " whole programs, ",
               count.whole_programs_cut, " cut"}));
  CHECK(count.equal >= all.size() / 5);
  CHECK(count.cut >= all.size() / 3);
  CHECK(count.whole_programs_cut >= all.size() / 8);
}

TEST_CASE("generated programs link as the vendor links them, wherever its link is right") {
  compare_all(seeds(240), config());
}

TEST_CASE("generated programs link as the newest release links them" * needs_other_toolkits()) {
  compare_all(seeds(80), newest_config());
}

void compare_cut_programs(const std::vector<seed>& all, const jw::linker_config& values) {
  for (const char* name : {"75", "80", "86", "89", "90", "90a", "100", "120"}) {
    tally count;
    for (const seed one : all) {
      const jw::arch target = jw::parse_arch(name).value();
      // Each target has programs of its own.
      const seed own{static_cast<std::uint32_t>(one) +
                     1000 * static_cast<std::uint32_t>(target.number + (name[2] == 'a' ? 1 : 0))};
      INFO("seed ", static_cast<std::uint32_t>(own), " for ", to_string(target));
      compare(make_scenario(own, target, values, shape::cuttable), values, count);
    }
    CHECK_MESSAGE(count.whole_programs_cut >= all.size() / 2, name);
  }
}

TEST_CASE("cut programs equal one run of ptxas, section by section, on every target") {
  compare_cut_programs(seeds(20), config());
}

TEST_CASE("cut programs equal one run of the newest ptxas" * needs_other_toolkits()) {
  compare_cut_programs(seeds(20), newest_config());
}

// Of the variables that the generator has named, and of those that the compiler has numbered after them.
std::size_t writable_instances(const cubin_facts& facts) {
  std::size_t count = 0;
  for (const auto& [key, values] : facts.values) {
    const auto is_called = [&name = key.second](const char* stem) { return contains(name, stem); };
    if (key.first == "data" && (is_called("variable_") || is_called("namesake_"))) count += values.size();
  }
  return count;
}

// The optimiser sees less in a group, and may give other code. It must give the same kernels and variables.
void compare_lto(const std::vector<seed>& all, const jw::linker_config& values) {
  std::size_t grouped = 0;
  std::size_t quick = 0;
  std::size_t kernels = 0;
  std::size_t equal = 0;
  for (const seed one : all) {
    INFO("seed ", static_cast<std::uint32_t>(one));
    const scenario given = make_lto_scenario(one, jw::sm(90), values);
    const jw::result<jw::linked_image> image = linker(values).link(given.inputs, given.options);
    const std::optional<jw::bytes> reference = try_direct_link(given.vendor_inputs, given.vendor_flags, values);
    if (!image && !reference) continue;
    const cubin_facts ours(must(image).code().view());
    const cubin_facts vendors(reference.value().view());
    CHECK(ours.kernels == vendors.kernels);
    CHECK(!gave_up_a_shortcut(*image));
    quick += image->is_quick() ? 1 : 0;
    if (!is_grouped(*image)) continue;
    ++grouped;
    CHECK(writable_instances(ours) <= writable_instances(vendors));
    for (const auto& [key, value] : vendors.values) {
      const bool is_named = contains(key.second, "variable_") || contains(key.second, "odd_");
      if (key.first == "data" && is_named) CHECK_MESSAGE(ours.values.count(key) == 1, key.second);
      if (key.first != "code" || vendors.kernels.count(key.second) == 0) continue;
      ++kernels;
      equal += ours.values.at(key) == value ? 1 : 0;
    }
  }
  MESSAGE(
      cat({grouped, " in groups, with the vendor's code for ", equal, " of ", kernels, " kernels; ", quick, " quick"}));
  CHECK(grouped >= all.size() / 4);  // the rest are quick, or have what keeps LTO in one link
  CHECK(quick > 0);
}

TEST_CASE("generated LTO programs have the vendor's kernels and variables") { compare_lto(seeds(60), config()); }

TEST_CASE("generated LTO programs link with the newest release" * needs_other_toolkits()) {
  compare_lto(seeds(30), newest_config());
}

}  // namespace test::generator_compare_test
