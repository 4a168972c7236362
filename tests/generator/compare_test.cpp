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

bool is_whole_program(const jw::linked_image& image) {
  return image.plan().route == "nvrtc" || contains(image.plan().explain(), ": whole-program code\n");
}

void compare_with_ptxas(const scenario& given, const jw::linked_image& image, const jw::linker_config& values) {
  // A debug compile would spoil the NVRTC that makes the reference.
  if (given.options.debug && std::holds_alternative<jw::cuda_source>(given.inputs.at(0))) return;
  const jw::bytes reference =
      direct_ptxas(std::get<jw::ptx>(given.vendor_inputs.at(0)).content(), given.vendor_flags, values);
  const std::size_t equal = expect_whole_program_code(image.code(), reference);
  if (pieces_in(image) == 1) CHECK(equal == image.kernels().size());
  if (!given.options.line_info) return;
  const cubin_facts ours(image.code().view());
  if (equal == image.kernels().size()) CHECK(ours.inlined == cubin_facts(reference.view()).inlined);
  // Other code can leave other inlined functions with a line of their own.
  for (const auto& [kernel, names] : ours.inlined) {
    for (const std::string& name : names)
      CHECK_MESSAGE((name.rfind("_Z", 0) == 0 && contains(reference.view(), name + '\0')), name);
  }
}

void compare(const scenario& given, const jw::linker_config& values, tally& count) {
  const jw::result<jw::linked_image> image = linker(values).link(given.inputs, given.options);
  if (image && is_whole_program(*image)) {
    CHECK(!contains(warnings_of(*image), "compiled whole"));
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
  const cubin_facts ours(image->code().view());
  CHECK(lost_address(ours) == "");
  CHECK(!contains(warnings_of(*image), "compiled whole"));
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
    CHECK(!contains(warnings_of(*image), "compiled whole"));
    quick += image->is_quick() ? 1 : 0;
    if (!is_grouped(*image)) continue;
    ++grouped;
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
  CHECK(grouped >= all.size() / 3);
  CHECK(quick > 0);
}

TEST_CASE("generated LTO programs have the vendor's kernels and variables") { compare_lto(seeds(40), config()); }

TEST_CASE("generated LTO programs link with the newest release" * needs_other_toolkits()) {
  compare_lto(seeds(20), newest_config());
}

}  // namespace test::generator_compare_test
