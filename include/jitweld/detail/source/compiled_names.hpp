// The name expressions of a source that are compiled already, and their entries in the cache.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "jitweld/detail/code/ptx/named_kernels.hpp"
#include "jitweld/detail/code/ptx/parser.hpp"
#include "jitweld/detail/source/nvrtc_output.hpp"
#include "jitweld/detail/source/prepared_source.hpp"
#include "jitweld/detail/store/shared_for.hpp"

JITWELD_BEGIN
namespace detail {

struct compiled_name {
  std::string symbol;  // empty if it is not known
  std::string kernel;  // its PTX; empty if the source has that symbol in any case
  std::string rest;    // the digest of all that its batch must have in common with any other
  std::string batch;   // the digest of its compiled_batch

  bool is_known() const { return !symbol.empty(); }
};

inline void encode(encoder& out, const compiled_name& name) {
  out.text(name.symbol).text(name.kernel).text(name.rest).text(name.batch);
}
inline void decode(decoder& in, compiled_name& name) { name = {in.text(), in.text(), in.text(), in.text()}; }

// It is not known which of a batch's names has brought which variable.
struct compiled_batch {
  std::vector<std::string> names;
  idle_variables idle;

  bool is_known() const { return !names.empty(); }
};

inline void encode(encoder& out, const compiled_batch& batch) {
  out.texts(batch.names).number(batch.idle.size());
  for (const auto& [name, variable] : batch.idle) out.text(name).number(variable.place).text(variable.text);
}

inline void decode(decoder& in, compiled_batch& batch) {
  batch.names = in.texts();
  for (std::size_t left = in.count(); left != 0 && in.ok(); --left) {
    idle_variable& variable = batch.idle[in.text()];
    variable = {in.number(), in.text()};
  }
}

class compiled_names {
 public:
  explicit compiled_names(const prepared_source& source) : source_(source) {
    for (const std::string& name : source.texts.options.name_expressions) names_[name] = {};
  }

  std::size_t size() const { return names_.size(); }

  // Sorted.
  std::vector<std::string> missing() const {
    std::vector<std::string> names;
    for (const auto& [name, compiled] : names_) add_if(names, !compiled.is_known(), name);
    return names;
  }

  // It leaves at least one missing: only a new batch gives all that is common to them.
  result<void> load(const include_scan& headers) {
    if (auto found = exchange(names_, "name", headers); !found) return found;
    for (const auto& [name, compiled] : names_) {
      if (compiled.is_known()) batches_[compiled.batch];
    }
    if (auto found = exchange(batches_, "batch", headers); !found) return found;
    for (auto& [name, compiled] : names_) {
      if (compiled.is_known() && !is_usable(batches_.at(compiled.batch))) compiled = {};
    }
    if (missing().empty()) names_.begin()->second = {};
    return {};
  }

  // What add() has brought.
  result<void> store(const include_scan& headers) {
    if (auto stored = exchange(new_batches_, "batch", headers); !stored) return stored;
    return exchange(new_names_, "name", headers);
  }

  // `batch` is sorted. False if its output cannot be taken apart.
  bool add(const std::vector<std::string>& batch, const nvrtc_output& output) {
    std::vector<std::string> symbols;
    for (const std::string& name : batch) symbols.push_back(find_lowered(output.names, name).value_or(""));
    const result<ptx_module> module = ptx_parser::parse(source_.request.name, output.code);
    std::optional<named_ptx> parts = module ? take_named_kernels(*module, symbols) : std::nullopt;
    if (!parts || is_listed(symbols, "")) return false;

    const compiled_batch made{batch, std::exchange(parts->idle, {})};
    encoder content;
    encode(content, made);
    const std::string digest = wide_digest(content.take());
    batches_[digest] = new_batches_[digest] = made;
    const std::string rest = wide_digest(
        encoder().text(parts->head).texts(parts->common).text(output.log).diagnostics(output.warnings).take());
    for (std::size_t i = 0; i < batch.size(); ++i)
      names_[batch[i]] = new_names_[batch[i]] = {symbols[i], parts->kernels[symbols[i]], rest, digest};
    last_ = std::move(*parts);
    return true;
  }

  bool do_batches_agree() const {
    std::set<std::string_view> rests;
    for (const auto& [name, compiled] : names_) {
      if (compiled.is_known()) rests.insert(compiled.rest);
    }
    return rests.size() < 2;
  }

  // Gives the output of any one batch the code of all. None is missing. False if they cannot be joined.
  bool join_into(nvrtc_output& output) const {
    named_ptx all = last_;
    std::set<std::string_view> batches;
    std::set<std::string_view> symbols;
    shared_variable_check shared;
    std::string kernels;
    const bool is_one_compile =
        any_of(new_batches_, [this](const auto& one) { return one.second.names.size() == size(); });
    for (const auto& [name, compiled] : names_) {
      if (batches.insert(compiled.batch).second && !add_idle_variables(all.idle, batches_.at(compiled.batch).idle))
        return false;
      if (!symbols.insert(compiled.symbol).second) continue;
      if (!is_one_compile && !shared.add(compiled.symbol, compiled.kernel)) return false;
      kernels.append(compiled.kernel) += '\n';
    }
    if (!do_batches_agree()) return false;
    if (is_one_compile && all.idle.empty()) return true;
    output.code = text_before_kernels(all) + kernels;
    output.names.clear();
    for (const std::string& name : source_.texts.options.name_expressions)
      output.names.push_back({name, names_.at(name).symbol});
    return true;
  }

 private:
  bool is_usable(const compiled_batch& batch) const {
    const auto is_unwanted = [this](const std::string& name) { return names_.count(name) == 0; };
    return batch.is_known() && (batch.idle.empty() || !any_of(batch.names, is_unwanted));
  }

  // Stores those values that are known, and looks up the others.
  template <class Value>
  result<void> exchange(std::map<std::string, Value>& values, std::string_view kind,
                        const include_scan& headers) const {
    const source_request& request = source_.request;
    const result<cache_key> whole = source_.key(headers, kind);
    if (!whole || whole->empty()) return {};
    const std::string source = wide_digest(whole->fields) + wide_digest(source_.texts.text.view());
    std::vector<std::pair<const std::string, Value>*> entries;
    for (auto& entry : values) entries.push_back(&entry);
    return shared_for(request.config, entries.size(), [&](std::size_t i, work_round* round) -> result<void> {
      Value& value = entries[i]->second;
      const cache_key key{encoder().text(kind).text(source).text(entries[i]->first).take(), {}};
      result<Value> found = cached<Value>(
          {request.config, key, request.options.cancel, std::nullopt, {}, round, sharing::stored},
          [&value]() -> result<Value> { return value; }, [](const Value& given) { return given.is_known(); });
      if (!found) return found.error();
      if (!value.is_known()) value = std::move(*found);
      return {};
    });
  }

  const prepared_source& source_;
  std::map<std::string, compiled_name> names_;  // in NVRTC's order
  std::map<std::string, compiled_batch> batches_;
  std::map<std::string, compiled_name> new_names_;
  std::map<std::string, compiled_batch> new_batches_;
  named_ptx last_;
};

}  // namespace detail

JITWELD_END
