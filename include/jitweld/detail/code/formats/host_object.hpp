// The fatbin sections of an ELF host object.
#pragma once

#include <string_view>
#include <vector>

#include "jitweld/detail/code/formats/elf.hpp"

JITWELD_BEGIN
namespace detail {

struct device_sections {
  std::vector<std::string_view> relocatable;
  std::vector<std::string_view> finished;  // built without -rdc=true, or the output of a device link
};

inline result<device_sections> read_elf_object(std::string_view name, std::string_view data) {
  const result<elf_file> elf = read_elf(name, data);
  if (!elf) return elf.error();
  device_sections found;
  for (const elf_section& section : elf->sections) {
    if (section.name == "__nv_relfatbin") found.relocatable.push_back(section.data);
    if (section.name == ".nv_fatbin") found.finished.push_back(section.data);
    if (section.name == ".llvm.offloading") {
      return fail(error_kind::bad_input, {name,
                                          " keeps its device code in clang's own offload format. Give its PTX "
                                          "(--cuda-device-only -S), or build it in nvcc's layout: with "
                                          "--cuda-emit-nvcc-abi where clang has that, and in older releases with "
                                          "--no-offload-new-driver."});
    }
  }
  return found;
}

}  // namespace detail

JITWELD_END
