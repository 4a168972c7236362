// The check that follows every link, on backends that damage their output.
#include "jitweld/jitweld.hpp"
#include "tests/support/reference.hpp"

namespace test::own_policies_link_check_test {

using namespace jw::detail;

using damage = std::function<void(const elf_file&, std::string&)>;

// A linker with faults that the real one cannot be made to have.
struct tampering : jw::nvjitlink_backend {
  damage change;
  jw::result<jw::link_output> link(const jw::link_job& job) const {
    jw::link_output output = must(nvjitlink_backend::link(job));
    std::string changed(output.code.view());
    change(must(read_elf("output", output.code.view())), changed);
    output.code = std::move(changed);
    return output;
  }
};

damage empty_section(std::string_view name) {
  return [name](const elf_file& file, std::string& cubin) {
    for (std::size_t i = 0; i < file.sections.size(); ++i) {
      if (file.sections[i].name == name)
        cubin.replace(u64_at(cubin, 40) + i * elf::section_header_size + 32, 8, 8, '\0');
    }
  };
}

// Zeroes the kernel's value of an attribute, which follows the index of its symbol if it is in .nv.info.
damage clear_attribute(std::string_view section, elf::attribute wanted) {
  return [=](const elf_file& file, std::string& cubin) {
    for_each_attribute(file.section(section), [&](elf::attribute attribute, std::string_view value) {
      const bool names_symbol = value.size() == 8;
      const std::uint8_t other = u8_at(file.section(".symtab"), u32_at(value, 0) * elf::symbol_size + 5);
      if (attribute != wanted || (names_symbol && (other & elf::entry_bit) == 0)) return;
      const std::string_view number = value.substr(names_symbol ? 4 : 0);
      cubin.replace(static_cast<std::size_t>(number.data() - file.data.data()), number.size(), number.size(), '\0');
    });
  };
}

TEST_CASE("the check after a link finds each thing that a linker can lose") {
  const jw::cuda_source source{"k.cu", R"(
    __device__ __noinline__ int f(int i) {
      __shared__ volatile int s[64];
      s[i] = i;
      volatile int local[32];
      local[i] = 1;
      asm volatile("bar.sync 3;");
      return s[i + 1] + local[i + 1];
    }
    __device__ int (*table[1])(int) = {f};
    extern "C" __global__ void k(int* p) { *p = table[*p](*p); })"};
  const auto link = [&source](damage change) {
    using tampered = jw::basic_linker<jw::linkable_code, jw::system_probe, tampering>;
    return tampered(config(), {}, {{}, std::move(change)}).link({source}, jw::sm(90));
  };
  must(link([](const elf_file&, std::string&) {}));
  constexpr jw::error_kind failed = jw::error_kind::link_failed;
  expect_error(link(empty_section(".rela.nv.global.init")), failed, {"'table' has lost the address of", "f(int)"});
  expect_error(link(empty_section(".nv.shared.k")), failed, {"'k'", "shared memory"});
  expect_error(link(clear_attribute(".nv.info", elf::attribute::registers)), failed, {"'k' has 0 registers"});
  expect_error(link(clear_attribute(".nv.info", elf::attribute::stack_size)), failed, {"'k'", "stack"});
  expect_error(link(clear_attribute(".nv.info.k", elf::attribute::barriers)), failed, {"'k' has 0 barriers"});
}

// It loses kernels whenever it is given pieces.
struct faulty_with_pieces : jw::nvjitlink_backend {
  jw::result<jw::link_output> link(jw::link_job job) const {
    if (job.units.size() > 1) job.options.kernels = {"k0"};
    return nvjitlink_backend::link(job);
  }
};

TEST_CASE("a link that fails the check after a shortcut is made again the plain way") {
  const jw::basic_linker<jw::linkable_code, jw::system_probe, jw::staged<jw::ptxas_compiler, faulty_with_pieces>>
      faulty(config());
  const jw::linked_image image = must(faulty.link({module_of("m.ptx", large_kernels(3))}, jw::sm(90)));
  CHECK(kernel_names(image) == "k0 k1 k2");
  CHECK(gave_up_a_shortcut(image));
}

}  // namespace test::own_policies_link_check_test
