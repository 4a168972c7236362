// Choosing the route of one link, and with it the entry of each container.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>

#include "jitweld/inspect/finished_code.hpp"
#include "jitweld/link/ask_route.hpp"
#include "jitweld/link/check_options.hpp"
#include "jitweld/link/prepare.hpp"
#include "jitweld/plan/refusal.hpp"

JITWELD_BEGIN
namespace detail {

struct chosen_unit {
  const prepared_unit* unit;
  entry code;

  // LTO-IR stays LTO-IR inside its fatbin; other packed code is known only as a fatbin.
  code_kind kind() const {
    return code.packed == packing::none || code.kind == code_kind::ltoir ? code.kind : code_kind::fatbin;
  }
};

struct routing {
  const route* way = nullptr;
  verdict answer;
  environment env;
  needs link;
  culprits inputs;
  vector<chosen_unit> units;
  std::optional<ptx_isa> lower_to;

  // Whether some LTO-IR was chosen that has PTX or a cubin beside it.
  bool can_avoid_ltoir(arch target) const {
    return any_of(units, [target](const chosen_unit& one) {
      const auto is_other = [](const entry* other) { return other->kind != code_kind::ltoir; };
      return one.code.kind == code_kind::ltoir && any_of(candidates_for(*one.unit, target), is_other);
    });
  }
};

class router {
 public:
  router(const pipeline& linker, const link_options& options, const environment& settings, arch target,
         bool avoids_ltoir)
      : linker_(linker), options_(options), settings_(settings), target_(target), avoids_ltoir_(avoids_ltoir) {}

  bool can_lto() const {
    needs link;
    link.kinds = {code_kind::ltoir};
    environment env;
    return any_of(linker_.routes, [&](auto& way) {
      return way->kinds.has(code_kind::ltoir) && static_cast<bool>(ask_route(linker_, *way, settings_, link, env));
    });
  }

  // Records each answer in `plan`. A lone finished cubin gets no `way`: it needs none.
  result<routing> choose(const vector<prepared_unit>& all, finished_code_filter& finished, link_plan& plan) {
    unit_list units;
    for (const prepared_unit& unit : all) units.push_back(&unit);
    routing plain;
    if (auto selected = select(units, {}, plain); !selected) return selected.error();
    if (units.size() == 1 && !plain.units[0].code.relocatable) return pass_through(std::move(plain), plan);
    units.clear();
    for (const chosen_unit& one : plain.units) {
      if (one.code.relocatable) {
        units.push_back(one.unit);
        continue;
      }
      const auto kernels = kernels_of(one.unit->name, one.code);
      if (auto lost = kernels ? finished.leave_out(one.unit->name, *kernels) : kernels.error(); !lost)
        return lost.error();
    }
    if (units.empty()) return not_relocatable(all[0].name);

    vector<routing> tried;
    result<void> readable;
    const decision choice = decide(linker_.routes.size(), [&](std::size_t index) {
      routing& next = tried.push_back({});
      next.way = linker_.routes[index].get();
      if (readable) readable = consider(units, next);
      if (readable) plan.considered.push_back({std::string(next.way->name), next.answer.level(), report(next)});
      return readable ? next.answer : verdict{};
    });
    if (!readable) return readable.error();
    routing& chosen = tried[choice.index];
    if (!choice.answer) return refusal(chosen);
    plan.route = chosen.way->name;
    plan.lto = chosen.link.kinds.has(code_kind::ltoir);
    if (linker_.is_fixed) add_to(plan.notes, "the route was fixed at compile time");
    for (const chosen_unit& one : chosen.units) {
      if (!one.unit->entries[0].record.empty())
        plan.notes.push_back(cat({one.unit->name, ": took ", entry_text(one.code)}));
    }
    return std::move(chosen);
  }

 private:
  using unit_list = std::vector<const prepared_unit*>;

  result<routing> pass_through(routing plain, link_plan& plan) const {
    const result<environment> env = linker_.probe([this] {
      environment found;
      found.driver = find_driver(linker_.config.toolchain).version;
      return found;
    });
    if (!env) return env.error();
    if (env->driver && major_of(plain.link.newest_cubin) > major_of(*env->driver)) {
      return fail(error_kind::driver_too_old,
                  {plain.inputs.cubin, " is from CUDA ", plain.link.newest_cubin, ", which ",
                   tool_text(tool::driver, *env->driver), " cannot load. Update the driver, or rebuild it."});
    }
    plan.route = "pass-through";
    plan.notes.push_back(plain.inputs.cubin + ": its finished cubin is returned as it is");
    return plain;
  }

  result<void> consider(const unit_list& units, routing& next) {
    const auto ask = [&] {
      next.answer = ask_route(linker_, *next.way, settings_, next.link, next.env);
      const bool is_past_tables =
          next.answer.version > newest_known_release && next.link.newest_ptx > newest_isa_of(newest_known_release);
      if (!next.answer || !is_past_tables) return;
      next.inputs.ptx_limit = ptx_limit_of(linker_, *next.way, next.answer, target_);
      if (next.inputs.ptx_limit && next.link.newest_ptx > *next.inputs.ptx_limit) next.answer.why = reason::ptx_too_new;
    };
    const auto ptx_limit = [&] { return ptx_limit_of(linker_, *next.way, next.answer, target_); };
    entry_limits limits{next.way->kinds - (avoids_ltoir_ ? kind_set{code_kind::ltoir} : kind_set{}), never, {}};
    if (auto selected = select(units, limits, next); !selected) return selected;
    for (const chosen_unit& one : next.units) {
      if (!one.code.relocatable) return not_relocatable(one.unit->name);
    }
    ask();
    // A container may hold an older form of what the tool refuses.
    for (int turn = 0; turn < 2; ++turn) {
      const reason why = next.answer.why;
      if (why != reason::cubin_too_new && why != reason::ptx_too_new && why != reason::ltoir_too_new &&
          why != reason::ltoir_too_old)
        break;
      limits.newest = std::min(limits.newest, next.answer.version);
      limits.newest_ptx = ptx_limit();
      // PTX that can be lowered is the last resort, after the code that the tool takes as it is.
      if (turn == 1 && options_.lower_ptx) limits.newest_ptx.reset();
      if (why == reason::ltoir_too_old) limits.kinds = limits.kinds - kind_set{code_kind::ltoir};
      if (auto selected = select(units, limits, next); !selected) return selected;
      ask();
    }
    if (next.answer.why == reason::ptx_too_new && options_.lower_ptx) {
      next.lower_to = next.link.newest_ptx = *ptx_limit();
      ask();
    }
    return {};
  }

  result<void> select(const unit_list& units, const entry_limits& limits, routing& into) {
    into.units = {};
    into.link = {};
    into.link.target = target_;
    into.link.inputs = units.size();
    note_special_options(options_, into.link);
    for (const prepared_unit* unit : units) {
      result<entry> code = select_entry(*unit, target_, limits, opener_);
      if (!code) return code.error();
      into.units.push_back({unit, std::move(*code)});
      add_needs(into.units.back(), into.link, into.inputs);
    }
    return {};
  }

  static void add_needs(const chosen_unit& one, needs& link, culprits& inputs) {
    const auto raise = [&one](auto& newest, auto version, std::string& culprit) {
      if (version < newest || (version == newest && version != decltype(version){})) return;
      newest = version;
      culprit = one.unit->name;
    };
    link.kinds = link.kinds | kind_set{one.kind()};
    if (one.kind() == code_kind::fatbin) inputs.packed = one.unit->name;
    if (one.kind() == code_kind::ptx) link.ptx_bytes += one.code.payload.size();
    if (one.code.kind == code_kind::ptx) raise(link.newest_ptx, one.code.ptx_version, inputs.ptx);
    if (one.code.kind == code_kind::cubin) raise(link.newest_cubin, one.code.producer, inputs.cubin);
    if (one.code.kind != code_kind::ltoir) return;
    raise(link.newest_ltoir, one.code.producer, inputs.newest_ltoir);
    if (link.oldest_ltoir == cuda_version{} || one.code.producer < link.oldest_ltoir) {
      link.oldest_ltoir = one.code.producer;
      inputs.oldest_ltoir = one.unit->name;
    }
  }

  error refusal(const routing& tried) const {
    std::string looked_for = access::state(linker_.config.toolchain)->missing(tried.answer.who);
    if (looked_for.empty())
      looked_for = cat({"the probe reports that ", to_string(tried.answer.who), " is missing. Install it."});
    return refusal_error(tried.answer, tried.env, tried.link, tried.inputs, looked_for);
  }

  std::string report(const routing& tried) const {
    if (tried.answer.why != reason::none) return refusal(tried).message();
    const std::string who = tool_text(tried.answer.who, tried.answer.version);
    if (tried.answer.who == tool::driver) return who + " takes every input";
    if (!tried.env.driver) return who + " takes every input; there is no driver to check against";
    return cat({who, " takes every input, and ", tool_text(tool::driver, *tried.env.driver), " loads its code",
                tried.answer.version > *tried.env.driver ? " through minor version compatibility" : ""});
  }

  const pipeline& linker_;
  const link_options& options_;
  environment settings_;
  arch target_;
  bool avoids_ltoir_;
  entry_opener opener_;
};

}  // namespace detail

JITWELD_END
