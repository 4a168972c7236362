#include "tests/generator/program.hpp"

#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <memory>
#include <random>
#include "jitweld/detail/base/text.hpp"

namespace test::generator {
namespace {

using word = std::uint32_t;
using std::to_string;

enum class linkage { strong, internal, weak };
enum class space { global, constant, managed, shared };

// Where a name is defined, and which instance of it a unit sees.
struct placement {
  linkage link = linkage::strong;
  unsigned home = 0;  // the unit that defines it, if it is strong

  unsigned instance_for(unsigned unit) const { return link == linkage::internal ? unit : home; }
};

// The device's memory, as the host models it: the arrays by name and instance.
using memory = std::map<std::pair<std::string, unsigned>, std::array<word, 4>>;

// A statement that changes `x`, and what it does when it runs in a unit.
struct statement {
  std::string text;
  std::function<word(memory&, unsigned unit, word x)> run;
};

struct variable : placement {
  std::string name;  // as code spells it
  space where = space::global;
  word first = 0;

  std::array<word, 4>& in(memory& state, unsigned unit) const {
    return state.try_emplace({name, instance_for(unit)}, std::array<word, 4>{first, first + 1, first + 2, first + 3})
        .first->second;
  }
};

// A function of level N takes N spare parameters, and calls through pointers only to lower levels. So the linker, which
// matches indirect calls by prototype, finds no cycle that the program does not have.
struct function : placement {
  std::string name;
  unsigned level = 0;
  statement body;

  word call(memory& state, unsigned unit, word x) const { return body.run(state, instance_for(unit), x); }
};

struct table : placement {
  std::string name;
  std::array<function, 2> entries;
};

std::string repeated(const std::string& text, unsigned count) {
  std::string all;
  while (count-- != 0) all += text;
  return all;
}

constexpr unsigned kernel_level = 3;

constexpr const char* prelude = R"(
typedef unsigned (*level0)(unsigned);
typedef unsigned (*level1)(unsigned, int);
typedef unsigned (*level2)(unsigned, int, int);
extern __device__ unsigned counting[64];
struct cells { unsigned values[4]; __device__ unsigned* all() { return values; } };
template <class T> __device__ __forceinline__ T* hidden(T* p) { asm volatile("" : "+l"(p)); return p; }
__device__ __forceinline__ unsigned rotated(unsigned x) { return x << 7 | x >> 25; }
__device__ __forceinline__ unsigned scrambled(unsigned x) { return rotated(x) * 2654435761u; }
)";

class program_maker {
 public:
  program_maker(seed from, shape form) : random_(static_cast<word>(from)), form_(form) {
    made_.units.assign(form != shape::cuttable ? 1 + below(3) : 1, prelude);
    // A function of another unit is compiled without the launch bounds of its callers, and must still fit them.
    has_wide_functions_ = below(2) == 0;
    has_tight_bounds_ = below(2) == 0 && (!has_wide_functions_ || units() == 1);
    made_.units[below(units())] += "__device__ unsigned counting[64] = {" + counting_list() + "};\n";
  }

  program make() {
    add_dynamic_arrays();
    for (unsigned i = 2 + below(5); i != 0; --i) {
      add_variable();
      if (below(2) == 0) add_odd_constant();
      if (form_ == shape::groupable && below(4) == 0) add_function_static();
      if (units() > 1 && below(8) == 0) add_namesakes();
      if (below(12) == 0) add_temporary();
      if (form_ != shape::cuttable && below(24) == 0) add_inline_ptx_variable();
    }
    for (unsigned i = below(3); i != 0; --i) add_pointer();
    for (unsigned level = 0; level < kernel_level; ++level) {
      for (unsigned i = (level == 0 ? 1 : 0) + below(3); i != 0; --i) add_function(level);
      for (unsigned i = form_ == shape::any ? below(3) : 0; i != 0; --i) add_table(level);
      if (form_ == shape::any && level == 0 && below(2) == 0) add_classes();
    }
    std::vector<std::pair<unsigned, statement>> kernels;
    for (unsigned unit = 0; unit < units(); ++unit) {
      for (unsigned i = (form_ != shape::any ? 3 : unit == 0 ? 1 : 0) + below(3); i != 0; --i)
        kernels.emplace_back(unit, add_kernel(unit, kernels.size()));
    }
    memory state;
    for (std::size_t i = 0; i < 2 * kernels.size(); ++i) {
      const auto& [unit, body] = kernels[i % kernels.size()];
      const word argument = next();
      made_.launches.push_back({kernel_name(i % kernels.size()), argument, body.run(state, unit, argument)});
    }
    return made_;
  }

 private:
  // Each use is a statement of its own, since the order of evaluation within one differs between compilers.
  word next() { return static_cast<word>(random_()); }
  unsigned below(std::size_t count) { return static_cast<unsigned>(next() % count); }
  unsigned units() const { return static_cast<unsigned>(made_.units.size()); }
  std::string fresh(const char* stem) { return stem + to_string(++names_); }
  static std::string kernel_name(std::size_t index) { return "kernel_" + to_string(index) + "_"; }

  static std::string counting_list() {
    std::string list;
    for (int i = 0; i < 64; ++i) list += to_string(i) + ",";
    return list;
  }

  placement place() {
    const linkage link = std::array{linkage::strong, linkage::internal, linkage::weak, linkage::weak}[below(4)];
    return {link, below(units())};
  }

  // Null if there is none. Weak code is the same in every unit, so it names nothing static.
  template <class Item, class Test>
  const Item* pick(const std::vector<Item>& items, linkage user, Test fits) {
    std::vector<const Item*> fitting;
    for (const Item& item : items) {
      if (fits(item) && (user != linkage::weak || item.link != linkage::internal)) fitting.push_back(&item);
    }
    return fitting.empty() ? nullptr : fitting[below(fitting.size())];
  }

  // ---- Definitions

  // Returns the name as code spells it. A weak variable is a template.
  std::string define_variable(const placement& at, const std::string& type, const std::string& name,
                              const std::string& shape, const std::string& initialiser) {
    const std::string declaration = type + " " + name + shape;
    for (unsigned unit = 0; unit < units(); ++unit) {
      const bool defines = at.link != linkage::strong || unit == at.home;
      const char* lead = at.link == linkage::weak       ? "template <int> "
                         : at.link == linkage::internal ? "static "
                         : defines                      ? ""
                                                        : "extern ";
      made_.units[unit] += lead + declaration + (defines ? initialiser : "") + ";\n";
    }
    return at.link == linkage::weak ? name + "<0>" : name;
  }

  void add_variable() {
    variable made{place(), fresh("variable_"), static_cast<space>(below(4)), next() >> 1};
    // The driver does not load two static managed variables of one name.
    if (made.where == space::managed && made.link == linkage::internal && units() > 1) made.where = space::global;
    const char* const spaces[] = {"__device__", "__constant__", "__managed__", "__shared__"};
    const std::string values = " = " + four_values(made.first);
    made.name = define_variable(made, std::string(spaces[static_cast<int>(made.where)]) + " unsigned", made.name, "[4]",
                                made.where == space::shared ? "" : values);
    variables_.push_back(made);
  }

  static std::string four_values(word first) {
    const std::string text = to_string(first) + "u";
    return "{" + text + ", " + text + " + 1, " + text + " + 2, " + text + " + 3}";
  }

  // Where ptxas puts each depends on the alignments that were declared before it.
  void add_dynamic_arrays() {
    for (unsigned i = 1 + below(3); i != 0; --i) {
      const unsigned alignment = std::array{4U, 16U, 128U, 1024U}[below(4)];
      dynamic_arrays_.push_back(fresh("dynamic_"));
      for (std::string& unit : made_.units)
        unit +=
            "extern __shared__ __align__(" + to_string(alignment) + ") unsigned " + dynamic_arrays_.back() + "[];\n";
    }
  }

  // One name for a static variable of each unit, in shared memory in some units and in global memory in the others.
  void add_namesakes() {
    const variable global{{linkage::internal}, fresh("namesake_"), space::global, next() >> 1};
    const unsigned shared_parity = below(2);
    const auto is_shared = [shared_parity](unsigned unit) { return unit % 2 == shared_parity; };
    for (unsigned unit = 0; unit < units(); ++unit) {
      const std::string definition =
          is_shared(unit) ? "static __shared__ unsigned " + global.name + "[4];\n"
                          : "static __device__ unsigned " + global.name + "[4] = " + four_values(global.first) + ";\n";
      const std::string use =
          is_shared(unit) ? through_shared(global.name, 4).text : "x = " + global.name + "[x & 3] += x;\n";
      made_.units[unit] += jitweld::detail::cat({definition, "#define USE_", global.name, " ", use});
    }
    const auto run = [global, is_shared, in_shared = through_shared(global.name, 4).run](memory& state, unsigned unit,
                                                                                         word x) {
      return is_shared(unit) ? in_shared(state, unit, x) : global.in(state, unit)[x & 3] += x;
    };
    fixed_uses_.push_back({{linkage::internal}, {"USE_" + global.name + "\n", run}});
  }

  // The compiler names it as it does a string, but it can be written.
  void add_temporary() {
    variable made{{linkage::internal}, fresh("temporary_"), space::global, next() >> 1};
    for (std::string& unit : made_.units)
      unit += "static __device__ cells&& " + made.name + " = cells{" + four_values(made.first) + "};\n";
    made.name += ".all()";
    variables_.push_back(made);
  }

  // No list of a module's symbols has it.
  void add_inline_ptx_variable() {
    made_.crashes_ptxas_in_debug = true;
    variable made{{linkage::strong, below(units())}, fresh("in_ptx_") + "()", space::global, next() >> 2};
    std::string values = to_string(made.first);
    for (word i = 1; i < 4; ++i) values += ", " + to_string(made.first + i);
    define_function(made, "__device__ __noinline__ unsigned* " + made.name,
                    " { unsigned* p; asm volatile(\"{ .global .u32 cells[4] = {" + values +
                        "}; cvta.global.u64 %0, cells; }\" : \"=l\"(p)); return p; }\n");
    variables_.push_back(made);
  }

  // The host cannot name it, so LTO optimises it for the kernels that it sees.
  void add_function_static() {
    variable made{place(), fresh("cell_") + "()", space::global, next() >> 1};
    const std::string body = " { static unsigned s[4] = " + four_values(made.first) + "; return s; }\n";
    define_function(made, "__device__ unsigned* " + made.name, body);
    variables_.push_back(made);
  }

  void define_function(const placement& at, const std::string& head, const std::string& body) {
    for (unsigned unit = 0; unit < units(); ++unit) {
      const bool defines = at.link != linkage::strong || unit == at.home;
      const char* lead = at.link == linkage::weak ? "inline " : at.link == linkage::internal ? "static " : "";
      made_.units[unit] += lead + head + (defines ? body : ";\n");
    }
  }

  // Its size and alignment move the constants after it.
  void add_odd_constant() {
    const placement at = place();
    const char* const types[] = {"unsigned char", "unsigned short", "unsigned long long",
                                 "__align__(32) unsigned char"};
    const std::string type = types[below(4)];
    const unsigned count = 1 + below(7);
    const word first = below(200);
    std::string values;
    for (unsigned i = 0; i < count; ++i) values += to_string(first + i) + ",";
    const std::string name =
        define_variable(at, "__constant__ " + type, fresh("odd_"), "[" + to_string(count) + "]", " = {" + values + "}");
    fixed_uses_.push_back(
        {at, pure("x += " + name + "[x % " + to_string(count) + "];", [=](word x) { return x + first + x % count; })});
  }

  void add_pointer() {
    const placement at = place();
    const variable* found = pick(variables_, at.link, [](const variable& one) {
      return (one.where == space::global || one.where == space::constant) && one.name.back() != ')';
    });
    if (found == nullptr) return;
    const char* const type = below(2) == 0 ? "__device__ const unsigned*" : "__constant__ const unsigned*";
    const std::string name = define_variable(at, type, fresh("pointer_"), "", " = " + found->name + " + 2");
    const auto run = [at, target = *found](memory& state, unsigned unit, word x) {
      return x + target.in(state, at.instance_for(unit))[2];
    };
    fixed_uses_.push_back({at, {"x += *" + name + ";\n", run}});
  }

  void add_function(unsigned level) {
    function made{place(), fresh("function_"), level, {}};
    made.body = make_body(made.link, level);
    if (below(8) == 0 && form_ != shape::cuttable) make_recursive(made);
    const std::string head =
        "__device__ __noinline__ unsigned " + made.name + "(unsigned x" + repeated(", int", level) + ")";
    define_function(made, head, " {\n" + made.body.text + "return x;\n}\n");
    functions_.push_back(made);
  }

  // At most three calls deep.
  void make_recursive(function& made) {
    made_.recurses = true;
    made.body.text =
        "if (x & 3) x = x * 3 ^ " + made.name + "(x - 1" + repeated(", 0", made.level) + ");\n" + made.body.text;
    made.body.run = [rest = made.body.run](memory& state, unsigned unit, word x) {
      word value = rest(state, unit, x & ~word{3});
      for (word at = (x & ~word{3}) + 1; (at & 3) != 0 && at <= x; ++at) value = rest(state, unit, at * 3 ^ value);
      return value;
    };
  }

  void add_table(unsigned level) {
    table made{place(), fresh("table_"), {}};
    for (function& entry : made.entries) {
      const function* found = pick(functions_, made.link, [level](const function& one) { return one.level == level; });
      if (found == nullptr) return;
      entry = *found;
    }
    const std::string type = (below(3) == 0 ? "__constant__ level" : "__device__ level") + to_string(level);
    made.name = define_variable(made, type, made.name, "[2]",
                                " = {" + made.entries[0].name + ", " + made.entries[1].name + "}");
    tables_.push_back(made);
  }

  void add_classes() {
    for (const char* head :
         {"struct base { __device__ __noinline__ virtual", "struct derived : base { __device__ __noinline__"}) {
      methods_.push_back(make_body(linkage::weak, 0));
      for (std::string& unit : made_.units) {
        unit += head + (" unsigned method(unsigned x) {\n" + methods_.back().text + "return x;\n} };\n");
      }
    }
  }

  statement add_kernel(unsigned unit, std::size_t index) {
    const char* const loose[] = {"", "", "__launch_bounds__(128) ", "__launch_bounds__(256, 1) "};
    const char* const tight[] = {"", "__launch_bounds__(1024) ", "__launch_bounds__(256, 3) ", "__maxnreg__(72) "};
    const char* const bounds = (has_tight_bounds_ ? tight : loose)[below(4)];
    statement body = make_body(linkage::internal, kernel_level);
    made_.units[unit] += std::string("extern \"C\" __global__ void ") + bounds + kernel_name(index) +
                         "(unsigned* p) {\nunsigned x = *p;\n" + body.text + "*p = x;\n}\n";
    return body;
  }

  // ---- Statements

  statement make_body(linkage user, unsigned level) {
    std::vector<statement> steps;
    for (unsigned left = 1 + below(level == kernel_level ? 4 : 3); left != 0;) {
      const unsigned sort = below(level == 0 ? 4 : 6);
      statement step = sort == 0 ? use_variable(user) : sort <= 2 ? compute() : call(user, level);
      if (step.text.empty()) continue;
      steps.push_back(std::move(step));
      --left;
    }
    statement body{{}, [steps](memory& state, unsigned unit, word x) {
                     for (const statement& step : steps) x = step.run(state, unit, x);
                     return x;
                   }};
    for (const statement& step : steps) body.text += step.text;
    return body;
  }

  // These give an empty statement where the program has nothing of the kind.
  statement use_variable(linkage user) {
    const auto any = [](const auto& /*item*/) { return true; };
    if (below(3) == 0) {
      const fixed_use* found = pick(fixed_uses_, user, any);
      return found != nullptr ? found->step : statement{};
    }
    const variable* found = pick(variables_, user, any);
    if (found == nullptr) return {};
    const variable used = *found;
    const std::string item = used.name + "[x & 3]";
    if (used.where == space::shared) return through_shared(used.name, 4);
    if (used.where == space::constant || below(2) == 0) {
      return {"x += " + item + " + " + used.name + "[1];\n", [used](memory& state, unsigned unit, word x) {
                return x + used.in(state, unit)[x & 3] + used.in(state, unit)[1];
              }};
    }
    return {"x = " + item + " += x;\n",
            [used](memory& state, unsigned unit, word x) { return used.in(state, unit)[x & 3] += x; }};
  }

  static statement pure(std::string text, std::function<word(word)> change) {
    return {std::move(text) + "\n",
            [change = std::move(change)](memory& /*state*/, unsigned /*unit*/, word x) { return change(x); }};
  }

  static statement through_shared(const std::string& array, unsigned size, const std::string& declaration = {}) {
    const std::string last = "s[" + to_string(size - 1) + "]";
    return pure("{ " + declaration + " volatile unsigned* s = " + array + "; s[0] = x; " + last +
                    " = x >> 3; __syncthreads(); x = s[0] * 5 + " + last + "; }",
                [](word x) { return x * 5 + (x >> 3); });
  }

  statement compute() {
    const word number = next() >> 8 | 1;
    const std::string text = to_string(number) + "u";
    switch (below(15)) {
      case 0:
        return pure("x = scrambled(x) + " + text + ";",
                    [number](word x) { return (x << 7 | x >> 25) * 2654435761U + number; });
      case 1:
        return through_shared("own", 2 + number % 500, "__shared__ unsigned own[" + to_string(2 + number % 500) + "];");
      case 2:
        return through_shared(dynamic_arrays_[number / 2 % dynamic_arrays_.size()], 16);
      case 3:
        return pure("asm volatile(\"bar.sync " + to_string(1 + number % 15) + ", 32;\"); ++x;",
                    [](word x) { return x + 1; });
      case 4:
        return pure("{ unsigned a[32]; for (unsigned i = 0; i < 32; ++i) a[i] = x * i; x += hidden(a)[x & 31]; }",
                    [](word x) { return x + x * (x & 31); });
      case 5:
        return pure("x += (0x123456789abcdefull + x) / (x | 1ull << 33);",
                    [](word x) { return x + static_cast<word>((0x123456789abcdefULL + x) / (x | 1ULL << 33)); });
      case 6:
        return pure("x += (unsigned)__dadd_rn(1e9 / (x + 1.0), sqrt((double)x));",
                    [](word x) { return x + static_cast<word>(1e9 / (x + 1.0) + std::sqrt(static_cast<double>(x))); });
      case 7:
        return pure("x += (unsigned)fma((double)(x >> 4), 3.14159265358979, 2.718281828459);",
                    [](word x) { return x + static_cast<word>(std::fma(x >> 4, 3.14159265358979, 2.718281828459)); });
      case 8: {
        const std::string literal = to_string(1000 + number % 3);
        return pure("x += hidden(\"" + literal + "\")[x & 3];",
                    [literal](word x) { return x + static_cast<word>(literal[x & 3]); });
      }
      case 9:
        return pure("if (counting[1] != 1) printf(\"%u\\n\", x); assert(counting[2] == 2);", [](word x) { return x; });
      case 10:
        // The only thread is lane 0, and counting[1] is its mask.
        return pure(
            "if (x & 8) { x += __shfl_sync(counting[1], x >> 4, 0); __syncwarp(counting[1]); x += "
            "__ballot_sync(counting[1], x & 1); }",
            [](word x) { return (x & 8) == 0 ? x : x + (x >> 4) + ((x + (x >> 4)) & 1); });
      case 11:
        return pure("if (threadIdx.x / 32 == 0 && x % 3) x += __shfl_sync(~0u, x >> 2, 0) + __match_any_sync(~0u, x);",
                    [](word x) { return x % 3 == 0 ? x : x + (x >> 2) + 1; });
      case 12:
        return pure("if (counting[1] != 1) free(hidden(malloc(x)));", [](word x) { return x; });
      default:
        return has_wide_functions_ ? hold_many_values() : statement{};
    }
  }

  // Volatile loads keep their order, so all the values are live at once.
  static statement hold_many_values() {
    return pure(
        "{ unsigned v[40]; volatile unsigned* c = counting;\n#pragma unroll\nfor (int i = 0; i < 40; ++i) v[i] = "
        "c[i];\n"
        "#pragma unroll\nfor (int i = 39; i >= 0; --i) x = x * 3 + v[i] + c[1]; }",
        [](word x) {
          for (word i = 40; i-- != 0;) x = x * 3 + i + 1;
          return x;
        });
  }

  statement call(linkage user, unsigned level) {
    const unsigned sort = below(6);
    if (sort == 0) return level == 0 || methods_.empty() ? statement{} : call_method();
    if (sort <= 2) return call_through_table(user, level);
    const bool by_pointer = sort == 3 && form_ == shape::any;
    const function* found =
        pick(functions_, user, [&](const function& one) { return !by_pointer || one.level < level; });
    if (found == nullptr) return {};
    const function callee = *found;
    const std::string target = by_pointer ? "hidden(" + callee.name + ")" : callee.name;
    const bool guarded = below(3) == 0;
    return {(guarded ? "if (x & 4) x += " : "x += ") + target + "(x" + repeated(", 0", callee.level) + ");\n",
            [callee, guarded](memory& state, unsigned unit, word x) {
              return guarded && (x & 4) == 0 ? x : x + callee.call(state, unit, x);
            }};
  }

  statement call_through_table(linkage user, unsigned level) {
    const table* found = pick(tables_, user, [level](const table& one) { return one.entries[0].level < level; });
    if (found == nullptr) return {};
    return {"x ^= hidden(" + found->name + ")[x >> 5 & 1](x" + repeated(", 0", found->entries[0].level) + ");\n",
            [used = *found](memory& state, unsigned unit, word x) {
              return x ^ used.entries[x >> 5 & 1].call(state, used.instance_for(unit), x);
            }};
  }

  statement call_method() {
    const unsigned which = below(2);
    const std::string type = which == 0 ? "base" : "derived";
    const std::string texts[] = {"{ " + type + " o; x = hidden<base>(&o)->method(x); }\n",
                                 "{ " + type + " o; x = o." + type + "::method(x); }\n",
                                 "{ base* o = new " + type + "; x = hidden(o)->method(x); delete o; }\n"};
    return {texts[below(3)], methods_[which].run};
  }

  struct fixed_use : placement {
    statement step;
  };

  std::mt19937 random_;
  shape form_;
  program made_;
  unsigned names_ = 0;
  bool has_wide_functions_ = false;
  bool has_tight_bounds_ = false;
  std::vector<std::string> dynamic_arrays_;
  std::vector<variable> variables_;
  std::vector<fixed_use> fixed_uses_;
  std::vector<function> functions_;
  std::vector<table> tables_;
  std::vector<statement> methods_;  // of base, then of derived
};

}  // namespace

program make_program(seed from, shape form) { return program_maker(from, form).make(); }

}  // namespace test::generator
