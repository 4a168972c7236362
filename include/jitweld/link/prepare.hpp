// From a caller's inputs to translation units: compiling source, opening containers, dropping repeats.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "jitweld/inspect/select.hpp"
#include "jitweld/link/pipeline.hpp"
#include "jitweld/os/parallel.hpp"

JITWELD_BEGIN
namespace detail {

struct prepared_unit : alternatives {
  bool from_source = false;
  bool hidden = false;  // the vendor's device runtime, whose kernels are not listed
};

struct prepared_inputs {
  std::vector<prepared_unit> units;
  std::vector<diagnostic> warnings;
  std::vector<lowered_name> lowered;
  std::string source_logs;
  std::vector<listed_input> compiled;  // the inputs, with each source replaced by its output
};

inline bool same_source(const listed_input& x, const listed_input& y) {
  const source_options& a = x.code->source;
  const source_options& b = y.code->source;
  const auto same_header = [](const source_header& p, const source_header& q) {
    return p.name == q.name && p.text == q.text;
  };
  return x.code->content == y.code->content && os::directory_of(x.name) == os::directory_of(y.name) &&
         a.include_dirs == b.include_dirs && a.defines == b.defines && a.name_expressions == b.name_expressions &&
         a.flags == b.flags &&
         std::equal(a.headers.begin(), a.headers.end(), b.headers.begin(), b.headers.end(), same_header);
}

inline bool same_unit(const alternatives& x, const alternatives& y) {
  const auto same_entry = [](const entry& p, const entry& q) { return p.target == q.target && p.payload == q.payload; };
  return std::equal(x.entries.begin(), x.entries.end(), y.entries.begin(), y.entries.end(), same_entry);
}

// Tells whether a thing was met before, by the hash of its main content and then by `same`.
template <class Same>
bool is_repeat(std::unordered_multimap<std::uint64_t, std::size_t>& seen, const bytes& content, std::size_t index,
               Same same) {
  const std::uint64_t digest = hash(content.view());
  for (auto [one, end] = seen.equal_range(digest); one != end; ++one) {
    if (same(one->second)) return true;
  }
  seen.emplace(digest, index);
  return false;
}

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
  result<prepared_inputs> prepare(const std::vector<listed_input>& inputs, const std::function<bool()>& can_lto) const {
    prepared_inputs done;
    std::vector<outline> outlines;
    std::vector<std::size_t> sources;
    std::unordered_multimap<std::uint64_t, std::size_t> seen;
    bool lto = options_.lto || options_.output == output_kind::ptx;
    for (const listed_input& input : inputs) {
      if (input.code->kind == code_kind::cuda_source) {
        if (linker_.compile_source == nullptr) return kind_not_taken(input.name, code_kind::cuda_source);
        const auto same = [&](std::size_t earlier) { return same_source(done.compiled[earlier], input); };
        if (is_repeat(seen, input.code->content, outlines.size(), same)) continue;
        sources.push_back(outlines.size());
        outlines.emplace_back();
      } else {
        result<outline> found = read_outline(input.name, input.code->content);
        if (!found) return found.error();
        if (!linker_.kinds.has(found->kind)) return kind_not_taken(input.name, found->kind);
        if (!found->finished.empty()) return not_relocatable(found->finished.front());
        if (found->units.empty()) done.warnings.push_back(warning(input.name, {"it holds no device code"}));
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
  bool has_ltoir(const outline& found) const {
    return std::any_of(found.units.begin(), found.units.end(),
                       [this](const alternatives& unit) { return offers_ltoir(unit); });
  }
  bool offers_ltoir(const alternatives& unit) const {
    const std::vector<const entry*> fitting = candidates_for(unit, target_);
    return !fitting.empty() && fitting.front()->kind == code_kind::ltoir;
  }

  result<void> compile(const std::vector<std::size_t>& sources, code_kind output, std::vector<outline>& outlines,
                       prepared_inputs& done) const {
    std::vector<std::optional<compiled_source>> made(sources.size());
    const auto compile_one = [&](std::size_t i) -> result<void> {
      if (options_.cancel.cancelled()) return cancelled_error();
      listed_input& source = done.compiled[sources[i]];
      result<compiled_source> one =
          linker_.compile_source({config_, options_, *source.code, source.name, target_, output});
      if (!one) return one.error();
      source.code = input_of(one->code);
      result<outline> found = read_outline(source.name, source.code->content);
      if (!found) return found.error();
      outlines[sources[i]] = std::move(*found);
      made[i] = std::move(*one);
      return {};
    };
    if (auto all = parallel_for(config_.executor, sources.size(), compile_one); !all) return all;
    for (const std::optional<compiled_source>& one : made) {
      append(done.warnings, one->warnings);
      append(done.lowered, one->names);
      done.source_logs += one->log;
    }
    return {};
  }

  void collect(std::vector<outline>& outlines, const std::vector<std::size_t>& sources, prepared_inputs& done) const {
    // Hashing would be most of a cached link's time, and only units of one size can be the same.
    std::vector<std::size_t> sizes;
    for (const outline& found : outlines) {
      for (const alternatives& unit : found.units) sizes.push_back(unit.entries.front().payload.size());
    }
    std::sort(sizes.begin(), sizes.end());
    std::unordered_multimap<std::uint64_t, std::size_t> seen;
    for (std::size_t i = 0; i < outlines.size(); ++i) {
      for (alternatives& unit : outlines[i].units) {
        if (options_.lto_only && !offers_ltoir(unit)) {
          done.warnings.push_back(warning(unit.name, {"it is left out, as it holds no LTO-IR"}));
          continue;
        }
        const auto same = [&](std::size_t earlier) { return same_unit(done.units[earlier], unit); };
        const bytes& content = unit.entries.front().payload;
        const auto [first, last] = std::equal_range(sizes.begin(), sizes.end(), content.size());
        if (last - first > 1 && is_repeat(seen, content, done.units.size(), same)) continue;
        const bool hidden =
            ends_with(unit.name, "(cuda_device_runtime.o)") || ends_with(unit.name, "cuda_device_runtime.obj)");
        done.units.push_back({std::move(unit), std::binary_search(sources.begin(), sources.end(), i), hidden});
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
