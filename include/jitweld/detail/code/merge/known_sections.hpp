// The sections that ptxas writes for a whole program, and what the merge does with each.
//
// A section that is not listed here may hold indices or offsets that a merge would leave wrong, so it is refused.
#pragma once

#include <optional>
#include <string_view>

#include "jitweld/detail/base/text.hpp"
#include "jitweld/detail/code/merge/records.hpp"

JITWELD_BEGIN
namespace detail {

enum class section_role : unsigned char {
  data,            // holds no index of a symbol or a section
  initial_values,  // of the global variables
  code,
  section_names,
  symbol_names,
  symbols,
  relocations,
  attributes,
  compatibility,
  call_graph,
  frames,
  line_table,
  ptx_text,
};

enum class section_owner : unsigned char { module, kernel };

struct known_section {
  std::string_view name;  // that of a kernel's section goes on with a dot and the kernel's name
  elf::section_type type;
  section_owner owner;
  section_role role;
};

// clang-format off
inline constexpr known_section known_sections[] = {
    {".shstrtab",              elf::section_type::strtab,                  section_owner::module, section_role::section_names},
    {".strtab",                elf::section_type::strtab,                  section_owner::module, section_role::symbol_names},
    {".symtab",                elf::section_type::symtab,                  section_owner::module, section_role::symbols},
    {".note.nv.tkinfo",        elf::section_type::note,                    section_owner::module, section_role::data},
    {".note.nv.cuinfo",        elf::section_type::note,                    section_owner::module, section_role::data},
    {".note.nv.cuver",         elf::section_type::note,                    section_owner::module, section_role::data},
    {".nv.info",               elf::section_type::cuda_info,               section_owner::module, section_role::attributes},
    {".nv.compat",             elf::section_type::cuda_compatibility,      section_owner::module, section_role::compatibility},
    {".nv.callgraph",          elf::section_type::cuda_call_graph,         section_owner::module, section_role::call_graph},
    {".nv.rel.action",         elf::section_type::cuda_relocation_actions, section_owner::module, section_role::data},
    {".nv.constant3",          elf::section_type::progbits,                section_owner::module, section_role::data},
    {".nv.constant4",          elf::section_type::progbits,                section_owner::module, section_role::data},
    {".nv.global.init",        elf::section_type::progbits,                section_owner::module, section_role::initial_values},
    {".nv.global",             elf::section_type::nobits,                  section_owner::module, section_role::data},
    {".nv.shared.reserved.0",  elf::section_type::nobits,                  section_owner::module, section_role::data},
    {".debug_frame",           elf::section_type::progbits,                section_owner::module, section_role::frames},
    {".debug_line",            elf::section_type::progbits,                section_owner::module, section_role::line_table},
    {".debug_str",             elf::section_type::progbits,                section_owner::module, section_role::data},
    {".nv_debug_line_sass",    elf::section_type::progbits,                section_owner::module, section_role::line_table},
    {".nv_debug_ptx_txt",      elf::section_type::progbits,                section_owner::module, section_role::ptx_text},
    {".text",                  elf::section_type::progbits,                section_owner::kernel, section_role::code},
    {".nv.info",               elf::section_type::cuda_info,               section_owner::kernel, section_role::attributes},
    {".nv.constant0",          elf::section_type::progbits,                section_owner::kernel, section_role::data},
    {".nv.constant2",          elf::section_type::progbits,                section_owner::kernel, section_role::data},
    {".nv.shared",             elf::section_type::nobits,                  section_owner::kernel, section_role::data},

    {".nv.merc.symtab",                elf::section_type::mercury_symtab,              section_owner::module, section_role::symbols},
    {".nv.merc.nv.info",               elf::section_type::mercury_info,                section_owner::module, section_role::attributes},
    {".nv.merc.nv.callgraph",          elf::section_type::mercury_call_graph,          section_owner::module, section_role::call_graph},
    {".nv.merc.nv.constant.user",      elf::section_type::mercury_user_constants,      section_owner::module, section_role::data},
    {".nv.merc.nv.constant.pic",       elf::section_type::mercury_address_constants,   section_owner::module, section_role::data},
    {".nv.merc.nv.global.init",        elf::section_type::cuda_global_init,            section_owner::module, section_role::initial_values},
    {".nv.merc.nv.shared.reserved.0",  elf::section_type::cuda_reserved_shared,        section_owner::module, section_role::data},
    {".nv.merc.debug_frame",           elf::section_type::progbits,                    section_owner::module, section_role::frames},
    {".nv.merc.debug_line",            elf::section_type::progbits,                    section_owner::module, section_role::line_table},
    {".nv.merc.debug_str",             elf::section_type::progbits,                    section_owner::module, section_role::data},
    {".nv.merc.nv_debug_line_sass",    elf::section_type::progbits,                    section_owner::module, section_role::line_table},
    {".nv.merc.nv_debug_ptx_txt",      elf::section_type::progbits,                    section_owner::module, section_role::ptx_text},
    {".nv.capmerc.text",               elf::section_type::mercury_code,                section_owner::kernel, section_role::code},
    {".nv.merc.nv.info",               elf::section_type::mercury_info,                section_owner::kernel, section_role::attributes},
    {".nv.merc.nv.constant.optimizer", elf::section_type::mercury_optimizer_constants, section_owner::kernel, section_role::data},
};
// clang-format on

constexpr bool holds_relocations(elf::section_type type) {
  return type == elf::section_type::rel || type == elf::section_type::rela || type == elf::section_type::mercury_rela;
}

// The name of a section without that of its kernel. Empty if it does not end with that.
inline std::string_view stem_of(std::string_view section, std::string_view kernel) {
  if (kernel.empty()) return section;
  if (!ends_with(section, cat({".", kernel}))) return {};
  return section.substr(0, section.size() - kernel.size() - 1);
}

// Unset for a section that is not known. `kernel` is empty for a section of the module.
inline std::optional<section_role> role_of(std::string_view name, elf::section_type type, std::string_view kernel) {
  const section_owner owner = kernel.empty() ? section_owner::module : section_owner::kernel;
  const std::string_view stem = stem_of(name, kernel);
  if (holds_relocations(type) && !stem.empty()) return section_role::relocations;
  for (const known_section& known : known_sections) {
    if (known.type == type && known.owner == owner && known.name == stem) return known.role;
  }
  return std::nullopt;
}

}  // namespace detail

JITWELD_END
