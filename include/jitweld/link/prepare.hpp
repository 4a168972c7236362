// From a caller's inputs to translation units: compiling source, opening containers, dropping repeats.
#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "jitweld/inspect/select.hpp"
#include "jitweld/inspect/symbol.hpp"
#include "jitweld/link/float_flags.hpp"
#include "jitweld/link/pipeline.hpp"
#include "jitweld/link/repeats.hpp"
#include "jitweld/os/parallel.hpp"

JITWELD_BEGIN
namespace detail {

struct prepared_unit : alternatives {
  bool from_source = false;
  bool hidden = false;  // the vendor's device runtime, whose kernels are not listed
};

struct prepared_inputs {
  vector<prepared_unit> units;
  std::vector<diagnostic> warnings;
  vector<lowered_name> lowered;
  std::string source_logs;
  std::vector<finished_code> finished;
  vector<listed_input> compiled;  // the inputs, with each source replaced by its output
};

inline error kind_not_taken(const std::string& name, code_kind kind) {
  return fail(error_kind::bad_input,
              {name, " is of the kind ", to_string(kind), ", which is not in this linker's Code variant. ",
               "Add the kind to the variant, or give the code in another form."});
}

class preparer {
 public:
  preparer(const pipeline& linker, const linker_config& config, const link_options& options, arch target)
      : linker_(linker), config_(config), options_(options), target_(target) {}

  // Source becomes LTO-IR if that is asked for or present, and `can_lto` says that some route would take it.
  result<prepared_inputs> prepare(const vector<listed_input>& inputs, function_ref<bool()> can_lto) const {
    prepared_inputs done;
    vector<outline> outlines;
    vector<std::size_t> sources;
    repeat_finder seen;
    bool lto = asks_for_lto();
    for (const listed_input& input : inputs) {
      if (input.code->kind == code_kind::cuda_source) {
        if (linker_.compile_source == nullptr) return kind_not_taken(input.name, code_kind::cuda_source);
        const auto same = [&](std::size_t earlier) { return same_source(done.compiled[earlier], input); };
        if (seen.is_repeat(input.code->content, outlines.size(), same)) continue;
        sources.push_back(outlines.size());
        outlines.push_back({});
      } else {
        result<outline> found = read_outline(input.name, input.code->content);
        if (!found) return found.error();
        if (!linker_.kinds.has(found->kind)) return kind_not_taken(input.name, found->kind);
        append(done.finished, found->finished);
        for (const std::string& name : found->with_tile_ir) {
          done.warnings.push_back(warning(name, {"its Tile IR is left out, as no linker takes it"}));
        }
        if (found->units.empty() && found->finished.empty()) {
          done.warnings.push_back(warning(input.name, {"it holds no device code"}));
        }
        note_compile_flags(*input.code, *found);
        lto = lto || has_ltoir(*found);
        outlines.push_back(std::move(*found));
      }
      done.compiled.push_back(input);
    }
    if (!sources.empty()) {
      const code_kind output = lto && can_lto() ? code_kind::ltoir : code_kind::ptx;
      if (auto compiled = compile(sources, output, outlines, done); !compiled) return compiled.error();
    }
    collect(outlines, sources, done);
    return done;
  }

 private:
  bool asks_for_lto() const { return options_.lto || options_.lto_only || options_.output == output_kind::ptx; }

  // Bare LTO-IR does not record its flags, but that from compile() carries them.
  static void note_compile_flags(const input& code, outline& found) {
    if (found.kind == code_kind::ltoir) found.units[0].entries[0].compile_flags = join(code.source.flags, " ");
  }

  // Flush-to-zero can be set only for a whole LTO link, so a source with its own stays out of one that it did not ask
  // for.
  bool has_own_ftz(const input& source) const {
    const std::string flags = cat({join(source.source.flags, " "), " ", join(options_.source.flags, " ")});
    return float_flags::of(flags).ftz && !options_.ftz.value_or(false);
  }

  bool has_ltoir(const outline& found) const {
    return any_of(found.units, [this](const alternatives& unit) { return offers_ltoir(unit); });
  }
  bool offers_ltoir(const alternatives& unit) const {
    const vector<const entry*> fitting = candidates_for(unit, target_);
    return !fitting.empty() && fitting[0]->kind == code_kind::ltoir;
  }

  result<void> compile(const vector<std::size_t>& sources, code_kind output, vector<outline>& outlines,
                       prepared_inputs& done) const {
    vector<source_product> made(sources.size());
    const auto compile_one = [&](std::size_t i) -> result<void> {
      if (is_cancelled(options_.cancel)) return cancelled_error();
      listed_input& source = done.compiled[sources[i]];
      const code_kind kind = !asks_for_lto() && has_own_ftz(*source.code) ? code_kind::ptx : output;
      result<source_product> one =
          linker_.compile_source({config_, options_, *source.code, source.name, target_, kind});
      if (!one) return one.error();
      source.code = one->code;
      result<outline> found = read_outline(source.name, source.code->content);
      if (!found) return found.error();
      note_compile_flags(*source.code, *found);
      outlines[sources[i]] = std::move(*found);
      made[i] = std::move(*one);
      return {};
    };
    if (auto all = parallel_for(config_.executor, sources.size(), compile_one); !all) return all;
    for (const source_product& one : made) {
      append(done.warnings, one.warnings);
      done.lowered.append(one.names.begin(), one.names.end());
      done.source_logs += one.log;
    }
    return {};
  }

  void collect(vector<outline>& outlines, const vector<std::size_t>& sources, prepared_inputs& done) const {
    vector<bool> from_source(outlines.size());
    for (const std::size_t source : sources) from_source[source] = true;
    repeat_finder seen;
    for (std::size_t i = 0; i < outlines.size(); ++i) {
      for (alternatives& unit : outlines[i].units) {
        if (options_.lto_only && !offers_ltoir(unit)) {
          done.warnings.push_back(warning(unit.name, {"it is left out, as it holds no LTO-IR"}));
          continue;
        }
        const auto same = [&](std::size_t earlier) { return same_unit(done.units[earlier], unit); };
        if (seen.is_repeat(unit.entries[0].payload, done.units.size(), same)) continue;
        const bool hidden =
            ends_with(unit.name, "(cuda_device_runtime.o)") || ends_with(unit.name, "cuda_device_runtime.obj)");
        done.units.push_back({std::move(unit), from_source[i], hidden});
      }
    }
  }

  const pipeline& linker_;
  const linker_config& config_;
  const link_options& options_;
  arch target_;
};

}  // namespace detail

JITWELD_END
