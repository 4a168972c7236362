#include "tests/support/cubin_facts.hpp"

#include <elf.h>

#include <cstring>
#include <regex>

namespace test {
namespace {

using std::to_string;

template <class Record>
Record record_at(std::string_view data, std::size_t offset) {
  Record value{};
  data.substr(offset).copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

bool has_prefix(std::string_view text, std::string_view start) { return text.substr(0, start.size()) == start; }

std::uint64_t leb128(std::string_view data, std::size_t& at) {
  std::uint64_t value = 0;
  for (int shift = 0;; shift += 7) {
    const auto byte = static_cast<std::uint8_t>(data.at(at++));
    value |= std::uint64_t{byte & 127U} << shift;
    if (byte < 128) return value;
  }
}

class fact_reader {
 public:
  fact_reader(std::string_view file, cubin_facts& into) : file_(file), facts_(into) {
    const auto header = record_at<Elf64_Ehdr>(file, 0);
    for (unsigned i = 0; i < header.e_shnum; ++i)
      sections_.push_back(record_at<Elf64_Shdr>(file, header.e_shoff + i * sizeof(Elf64_Shdr)));
    section_names_ = data_of(sections_.at(header.e_shstrndx));
    strings_ = section(".strtab");
    const std::string_view table = section(".symtab");
    for (std::size_t at = 0; at < table.size(); at += sizeof(Elf64_Sym))
      symbols_.push_back(record_at<Elf64_Sym>(table, at));
    for (const Elf64_Sym& symbol : symbols_) names_.push_back(stable_name(symbol));
    add("flags", "", to_string(header.e_flags & 0xFFFFFF));  // the top byte is a section's number
  }

  void read() {
    read_relocations();
    read_call_graph();
    for (std::uint32_t i = 0; i < symbols_.size(); ++i) read_symbol(i);
    for (std::uint32_t i = 0; i < sections_.size(); ++i) read_section(i);
  }

 private:
  struct relocation {
    std::uint32_t type;
    std::uint32_t symbol;
    std::int64_t addend;
  };

  void add(const std::string& sort, const std::string& owner, std::string value) {
    facts_.values[{sort, owner}].insert(std::move(value));
  }

  std::string_view data_of(const Elf64_Shdr& one) const {
    return one.sh_type == SHT_NOBITS ? std::string_view{} : file_.substr(one.sh_offset, one.sh_size);
  }
  std::string name_of(const Elf64_Shdr& one) const { return section_names_.substr(one.sh_name).data(); }
  std::string_view section(std::string_view name) const {
    for (const Elf64_Shdr& one : sections_) {
      if (name_of(one) == name) return data_of(one);
    }
    return {};
  }
  std::string content_of(const Elf64_Sym& symbol) const {
    const std::string_view data = data_of(sections_.at(symbol.st_shndx));
    return data.empty() ? "" : std::string(data.substr(symbol.st_value, symbol.st_size));
  }

  // A literal is known by its text, since pieces number them anew.
  std::string stable_name(const Elf64_Sym& symbol) const {
    static const std::regex literal(R"((\$str|__unnamed_|_\$_str)[$_0-9]*)");
    static const std::regex copy_number(R"(__\d+$)");
    const std::string name = strings_.substr(symbol.st_name).data();
    return std::regex_match(name, literal) ? "literal " + content_of(symbol)
                                           : std::regex_replace(name, copy_number, "");
  }

  bool is_device_function(std::uint32_t index) const {
    return ELF64_ST_TYPE(symbols_[index].st_info) == STT_FUNC && (symbols_[index].st_other & 0x10) == 0;
  }

  void read_relocations() {
    for (const Elf64_Shdr& one : sections_) {
      if (one.sh_type != SHT_REL && one.sh_type != SHT_RELA) continue;
      for (std::size_t at = 0; at < one.sh_size; at += one.sh_entsize) {
        const auto entry = record_at<Elf64_Rela>(data_of(one).substr(at, one.sh_entsize), 0);
        relocations_[one.sh_info].emplace(
            entry.r_offset, relocation{static_cast<std::uint32_t>(ELF64_R_TYPE(entry.r_info)),
                                       static_cast<std::uint32_t>(ELF64_R_SYM(entry.r_info)), entry.r_addend});
      }
    }
  }

  // Those of a section within a range, as text.
  std::string relocations_in(std::uint32_t index, std::uint64_t start, std::uint64_t size) {
    std::string text;
    for (const auto& [offset, one] : relocations_[index]) {
      if (offset - start >= size) continue;
      text += to_string(offset - start) + ":" + to_string(one.type) + ":" + names_[one.symbol] + "+" +
              to_string(one.addend) + " ";
    }
    return text;
  }

  void read_call_graph() {
    std::multimap<std::uint32_t, std::uint32_t> parts[5];  // calls, addressed, indirect calls, references
    const std::string_view pairs = section(".nv.callgraph");
    for (std::size_t at = 0, part = 0; at < pairs.size(); at += 8) {
      const auto first = record_at<std::uint32_t>(pairs, at);
      const auto second = record_at<std::uint32_t>(pairs, at + 4);
      if (first == 0) part = 0 - second;
      if (first != 0) parts[part].emplace(first, second);
    }
    for (const auto& [function, prototype] : parts[2]) listed_.insert(function);
    for (const auto& [caller, prototype] : parts[3]) {
      for (const auto& [function, its_prototype] : parts[2]) {
        if (prototype == its_prototype) parts[1].emplace(caller, function);
      }
    }
    std::set<std::uint32_t> seen;
    std::vector<std::uint32_t> pending;
    for (std::uint32_t i = 0; i < symbols_.size(); ++i) {
      if (ELF64_ST_TYPE(symbols_[i].st_info) != STT_FUNC || is_device_function(i)) continue;
      facts_.kernels.insert(names_[i]);
      pending.push_back(i);
    }
    for (std::size_t next = 0; next < pending.size(); ++next) {
      if (!seen.insert(pending[next]).second) continue;
      facts_.reachable.insert(names_[pending[next]]);
      for (auto [edge, end] = parts[1].equal_range(pending[next]); edge != end; ++edge) pending.push_back(edge->second);
    }
  }

  void note_address(std::uint32_t function) {
    if (listed_.count(function) == 0) facts_.unlisted_addresses.insert(names_[function]);
  }

  void read_symbol(std::uint32_t index) {
    const Elf64_Sym& symbol = symbols_[index];
    const std::string& name = names_[index];
    if (ELF64_ST_TYPE(symbol.st_info) == STT_SECTION || name.empty()) return;
    add("symbol", name, to_string(symbol.st_info) + " " + to_string(symbol.st_other) + " " + to_string(symbol.st_size));
    if (symbol.st_shndx == 0 || symbol.st_shndx >= sections_.size()) return;
    const Elf64_Shdr& home = sections_[symbol.st_shndx];
    if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC) {
      constexpr std::uint32_t low_half = 56;
      for (const auto& [offset, one] : relocations_[symbol.st_shndx]) {
        if (one.type == low_half && one.addend == 0 && is_device_function(one.symbol)) note_address(one.symbol);
      }
      add("code", name, std::string(data_of(home)));
      add("references", name, relocations_in(symbol.st_shndx, 0, home.sh_size));
      add("section", name, to_string(home.sh_flags) + " " + to_string(home.sh_addralign));
      return;
    }
    add("data", name,
        name_of(home) + content_of(symbol) + relocations_in(symbol.st_shndx, symbol.st_value, symbol.st_size));
    if (name_of(home) == ".nv.constant3") add("offset", name, to_string(symbol.st_value));
    unsigned addresses = 0;
    for (const auto& [offset, one] : relocations_[symbol.st_shndx]) {
      if (offset - symbol.st_value >= symbol.st_size) continue;
      ++addresses;
      if (is_device_function(one.symbol)) note_address(one.symbol);
    }
    unsigned& fewest = facts_.addresses.emplace(name, addresses).first->second;
    fewest = std::min(fewest, addresses);
  }

  void read_section(std::uint32_t index) {
    const Elf64_Shdr& one = sections_[index];
    const std::string name = name_of(one);
    const std::string owner = name.substr(name.rfind('.') + 1);
    if (has_prefix(name, ".nv.shared.") && one.sh_size != 0) add("shared", owner, to_string(one.sh_size));
    if (has_prefix(name, ".nv.constant0.") || has_prefix(name, ".nv.constant2.")) {
      add(name.substr(4, 9), owner, std::string(data_of(one)) + relocations_in(index, 0, one.sh_size));
    }
    if (has_prefix(name, ".nv.info")) read_attributes(data_of(one), name == ".nv.info" ? "" : owner);
    if (name == ".debug_line") read_line_tables(data_of(one), index);
  }

  void read_attributes(std::string_view records, const std::string& function) {
    enum : int {
      parameter_bank = 0x0A,
      externals = 0x0F,
      frame = 0x11,
      stack = 0x12,
      most_stack = 0x23,
      registers = 0x2F,
      version = 0x5F
    };
    for (std::size_t at = 0; at < records.size();) {
      const int attribute = static_cast<std::uint8_t>(records[at + 1]);
      const std::size_t size = records[at] == 4 ? record_at<std::uint16_t>(records, at + 2) : 0;
      std::string value(size != 0 ? records.substr(at + 4, size) : records.substr(at + 2, 2));
      at += 4 + size;
      std::string owner = function;
      if (attribute == externals) {
        std::set<std::string> names;
        for (std::size_t i = 0; i < size; i += 4) names.insert(names_.at(record_at<std::uint32_t>(value, i)));
        value.clear();
        for (const std::string& name : names) value += name + " ";
      } else if (attribute == parameter_bank || attribute == frame || attribute == stack || attribute == most_stack ||
                 attribute == registers) {
        if (owner.empty()) owner = names_.at(record_at<std::uint32_t>(value, 0));
        value.erase(0, 4);
      }
      if (attribute == stack) facts_.stack_bytes[owner] = record_at<std::uint32_t>(value, 0);
      if (attribute == registers) facts_.registers[owner] = record_at<std::uint32_t>(value, 0);
      // Any link of several cubins has the version mark.
      if (attribute != version)
        add(attribute == registers ? "registers" : "attribute " + to_string(attribute), owner, value);
    }
  }

  void read_line_tables(std::string_view tables, std::uint32_t index) {
    enum : int { extended = 0, fixed_advance = 9, set_address = 2, inlined_context = 0x90 };
    const std::string_view strings = section(".debug_str");
    for (std::size_t start = 0, end = 0; start < tables.size(); start = end) {
      end = start + 4 + record_at<std::uint32_t>(tables, start);
      std::size_t at = start + 10 + record_at<std::uint32_t>(tables, start + 6);
      const auto base = record_at<std::uint32_t>(tables, at - 4);
      const int first_special = record_at<std::uint8_t>(tables, start + 14);
      for (std::string function; at < end;) {
        const int opcode = static_cast<std::uint8_t>(tables[at++]);
        if (opcode == fixed_advance) {
          at += 2;
        } else if (opcode != extended) {
          for (int operands = opcode < first_special ? tables[start + 14 + static_cast<std::size_t>(opcode)] : 0;
               operands != 0; --operands)
            leb128(tables, at);
        } else {
          const std::size_t size = leb128(tables, at);
          std::size_t operand = at + 1;
          const int operation = static_cast<std::uint8_t>(tables[at]);
          const auto found = relocations_[index].find(operand);
          if (operation == set_address)
            function = found == relocations_[index].end() ? "" : names_[found->second.symbol];
          if (operation == inlined_context && leb128(tables, operand) != 0 && !function.empty()) {
            facts_.inlined[function].emplace(strings.substr(base + leb128(tables, operand)).data());
          }
          at += size;
        }
      }
    }
  }

  std::string_view file_;
  cubin_facts& facts_;
  std::string_view section_names_;
  std::string_view strings_;
  std::vector<Elf64_Shdr> sections_;
  std::vector<Elf64_Sym> symbols_;
  std::vector<std::string> names_;
  std::map<std::uint32_t, std::multimap<std::uint64_t, relocation>> relocations_;  // by section, then offset
  std::set<std::uint32_t> listed_;
};

}  // namespace

cubin_facts::cubin_facts(std::string_view cubin) { fact_reader(cubin, *this).read(); }

}  // namespace test
