// One compile of a source, and the checks that its key holds all that NVRTC has read.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <thread>
#include <unordered_set>
#include <utility>
#include <vector>

#include "jitweld/detail/source/call_nvrtc.hpp"
#include "jitweld/detail/source/header_maker.hpp"
#include "jitweld/detail/source/nvrtc_output.hpp"
#include "jitweld/detail/source/prefix_memory.hpp"
#include "jitweld/detail/source/prepared_source.hpp"
#include "jitweld/detail/source/spellings.hpp"

JITWELD_BEGIN
namespace detail {

inline void note_not_cached(const source_request& request, std::string_view why) {
  remark(request.config.record, remark_kind::note, {request.name, " is not cached, as ", why});
}

struct checked_output {
  nvrtc_output output;
  std::optional<include_scan> wider_scan = std::nullopt;  // set if NVRTC has read more than the given scan holds
};

class nvrtc_run {
 public:
  // `scan` is the source's own, or an extension of it.
  static result<checked_output> compile(const prepared_source& source, const include_scan& scan, bool has_key,
                                        const std::vector<std::string>& names) {
    return nvrtc_run(source, scan, has_key, names).run();
  }

 private:
  // A file that is written after this has a later time than any from before, however coarse the kernel's clock is.
  static constexpr std::chrono::milliseconds tick_of_file_times{16};

  nvrtc_run(const prepared_source& source, const include_scan& scan, bool has_key,
            const std::vector<std::string>& names)
      : source_(source),
        request_(source.request),
        config_(request_.config),
        scan_(scan),
        has_key_(has_key),
        names_(names) {}

  result<checked_output> run() {
    const bool wants_standard = scan_.toolkit && source_.texts.options.standard_headers;
    const bool stores_header = may_store_header();
    if (wants_standard) standard_ = system_headers::of(config_.toolchain).standard(config_, stores_header);
    const bool lacks_standard = wants_standard && !standard_;
    write_call();
    if (stores_header) find_stored_header();
    if (!stored_) plan_precompiling();
    config_.events({event_kind::compile_started, request_.name});
    const auto scan_age = std::chrono::system_clock::now() - source_.scan_began;
    if (call_.lists_headers && scan_age.count() >= 0) std::this_thread::sleep_for(tick_of_file_times - scan_age);
    result<tool_result> ran = call_nvrtc();

    // If a header has changed, the result belongs to no key, and a precompiled header has its old text.
    const bool must_check = ran && ran->status == 0 && (has_key_ || ran->used_precompiled_header || ran->headers);
    const bool has_changed = must_check && !is_unchanged();
    if (has_changed && ran->used_precompiled_header) {
      call_.precompile = {};
      stored_.reset();
      ran = call_nvrtc();
    }
    if (!ran) return ran.error();
    if (auto good = check_success(*ran, lacks_standard); !good) return good.error();

    checked_output made{output_of(*ran)};
    if (!scan_.is_complete) add_reads(*ran, has_changed, made);
    made.output.is_repeatable &= !lacks_standard && !has_changed;
    if (stores_header && !stored_ && made.output.is_repeatable)
      order_stored_header(made.wider_scan ? *made.wider_scan : scan_);
    return made;
  }

  std::vector<std::string> system_folders() const {
    std::vector<std::string> folders;
    if (standard_) folders.push_back(standard_->path);
    if (scan_.toolkit) append(folders, scan_.toolkit->folders);
    return folders;
  }

  void write_call() {
    const source_texts& texts = source_.texts;
    // NVRTC would take such a name for an option.
    const std::string name = starts_with(request_.name, "-") ? "./" + request_.name : request_.name;
    call_ = {source_.flags(), {{name, code_kind::cuda_source, texts.text}}, request_.output};
    if (standard_) {
      call_.flags.push_back("-I" + standard_->path);
      // Not where headers are listed, which #line would spoil.
      add_if(call_.flags, source_.records_paths() && scan_.is_complete, cat({"-D", hides_standard_folder}));
      add_if(call_.flags, source_.scan->traits.has_own_int64, "-D__JITWELD_OWN_int64_t");
      add_if(call_.flags, source_.scan->traits.has_own_ulong, "-D__JITWELD_OWN_ulong");
    }
    for (const std::string& folder : texts.c_library_folders) call_.flags.push_back("-I" + folder);
    for (std::size_t i = 0; scan_.toolkit && i < scan_.toolkit->folders.size(); ++i)
      call_.flags.push_back("-I" + scan_.toolkit->folders[i]);
    flags_but_seed_ = call_.flags;
    if (const std::optional<std::string> seed = source_.seed_flag()) call_.flags.push_back(*seed);

    std::unordered_set<std::string> given;
    memory_names names;
    const auto add = [&](const std::vector<source_header>& headers) {
      for (const source_header& header : headers) {
        if (given.insert(header.name).second)
          call_.inputs.push_back({header.name, code_kind::cuda_source, header.text});
      }
    };
    for (const source_header& header : texts.options.headers) {
      given.insert(header.name);
      names.add(header.name);
      call_.inputs.push_back({header.name, code_kind::cuda_source, header.text});
    }
    for (const bundle_facts* bundle : texts.bundles) {
      add(bundle->headers);
      for (const source_header& header : bundle->headers) names.add(header.name);
    }
    if (!given.empty()) {
      for (tool_input& text : call_.inputs) text.content = with_exact_names(text.name, text.content, names);
    }
    add(source_.scan->decoded_files());
  }

  // Where the scan may have missed a header, NVRTC must list them. It need not for a source that includes nothing after
  // a prefix which it has listed before.
  void plan_precompiling() {
    prefix_memory& memory = prefix_memory::of(config_.toolchain);
    const source_prefix prefix(source_.texts.text.view());
    prefix_key_ = prefix_key(source_.texts, prefix, *source_.scan, source_.flags());
    const std::string folder = prefix_key_.empty() ? "" : memory.folder(config_.toolchain);
    if (!folder.empty()) call_.precompile = {prefix_key_, folder, prefix.lines, source_.raw.has({"pch"})};
    if (scan_.is_complete) return;
    if (!folder.empty()) {
      prefix_ =
          memory.find(prefix_key_, [this](const header_reads& reads) { return stamp_of(source_.scan->with(reads)); });
      call_.precompile.key = prefix_.key;
      // It has come before, though perhaps to another instance of NVRTC.
      call_.precompile.at_once |= prefix_.reads != nullptr;
    }
    const bool is_listed_before = prefix_.reads && !contains(prefix.rest, "include");
    call_.lists_headers = !is_listed_before && (has_key_ || !folder.empty() || scan_.has_computed_include());
  }

  bool may_store_header() const {
    if (stored_header::limit_of(config_.cache) == 0 || !optimisation_mode(source_.flags()).empty()) return false;
    const source_prefix prefix(source_.texts.text.view());
    if (prefix.directives.empty() || (!scan_.is_complete && contains(prefix.rest, "include"))) return false;
    const std::optional<std::string> why = stored_header::why_unusable(config_, source_.nvrtc);
    if (why) remark(config_.record, remark_kind::note, {"precompiled headers are not stored, as ", *why});
    return !why;
  }

  std::optional<stored_header> stored_header_of(const include_scan& scan) const {
    return stored_header::of(config_, source_.nvrtc, source_.texts, scan, flags_but_seed_);
  }

  // A header is stored only if its key holds all that NVRTC has read for it. So finding one spares the listing.
  void find_stored_header() {
    std::optional<stored_header> header = stored_header_of(*source_.scan);
    listed_prefix listed;
    if (header && !scan_.is_complete) {
      const std::optional<header_reads> reads = header->stored_reads();
      if (!reads) return;
      const include_scan wider = source_.scan->with(*reads);
      listed = {{}, wider.reads, stamp_of(wider)};
      header = stored_header_of(wider);
    }
    if (!header || !header->exists(config_)) return;
    stored_ = std::move(header);
    prefix_ = std::move(listed);
  }

  void order_stored_header(const include_scan& whole) const {
    const std::optional<stored_header> target = stored_header_of(whole);
    if (!target || target->is_unfit()) return;
    header_maker::of_process().add({config_, source_.nvrtc, source_.texts, source_.raw, call_, *target,
                                    whole.reads ? stored_header_of(*source_.scan) : std::nullopt, whole.reads,
                                    stamp_of(whole)});
  }

  // The caller holds a slot.
  result<tool_result> call_once() {
    const tool_caller caller{config_, request_.options, request_.name};
    if (stored_) {
      if (std::optional<result<tool_result>> ran = stored_->compile(caller, source_.nvrtc, call_)) return *ran;
    }
    result<tool_result> ran = call_nvrtc_library(caller, source_.nvrtc, call_);
    // If only the source was at fault, the header may serve the next try.
    if (ran && ran->status == 0) stored_.reset();
    return ran;
  }

  // It tries again without those of the optional names that the source turns out not to have.
  result<tool_result> call_nvrtc() {
    for (std::vector<std::string> optional = source_.optional_names;;) {
      call_.name_expressions = names_;
      append(call_.name_expressions, optional);
      result<tool_result> ran = in_slot(config_, request_.options.cancel, [&] {
        return timed(config_.record, link_step::compile_source, request_.name, [this] { return call_once(); });
      });
      if (!ran || ran->status == 0 || ran->logs.empty()) return ran;
      const auto refused = std::remove_if(optional.begin(), optional.end(), [&ran](const std::string& name) {
        return is_refused(ran->logs[0].info, name);
      });
      if (refused == optional.end()) return ran;
      optional.erase(refused, optional.end());
    }
  }

  bool is_unchanged() const {
    if (has_new_tree(config_, scan_)) return false;
    const include_scan again = source_.scan_again();
    if (prefix_.reads && stamp_of(again.with(*prefix_.reads)) != prefix_.stamp) return false;
    return stamp_of(scan_.reads ? again.with(*scan_.reads) : again) == stamp_of(scan_);
  }

  std::string log_of(const tool_result& ran) const {
    const std::string log = ran.logs.empty() ? "" : ran.logs[0].info;
    return standard_ ? replace_all(log, standard_->path + "/", shown_standard_folder) : log;
  }

  result<void> check_success(const tool_result& ran, bool lacks_standard_headers) const {
    if (ran.status != 0) return compile_failure(ran.status, log_of(ran), lacks_standard_headers);
    if (!ran.code.empty()) return {};
    return fail(error_kind::bad_option,
                {request_.name, ": NVRTC made no ", to_string(request_.output), " with the flags ",
                 join(source_.texts.options.flags, " "), ". Remove the one that changes its output."});
  }

  error compile_failure(int status, const std::string& log, bool lacks_standard_headers) const {
    // NVRTC's messages do not show this character, which code pasted from a web page often has.
    const std::string_view text = source_.texts.text.view();
    const std::size_t space = text.find("\xC2\xA0");
    std::string remedy = space == npos ? "" : cat({"Line ", line_at(text, space), " has a no-break space: retype it."});
    for (const included_file& file : scan_.files) {
      if (is_marked(file) && contains(log, os::file_name_of(file.path) + "(1): "))
        remedy = cat({"Save ", file.path, " as UTF-8 without a byte order mark."});
    }
    const error failure = vendor_failure(
        {tool::nvrtc, *source_.nvrtc.version}, request_.name, status, log, parse_log(tool::nvrtc, log, request_.name),
        status == nvrtc_api::invalid_option ? error_kind::bad_option : error_kind::compile_failed, remedy);
    if (!contains(log, "open source file") || !scan_.toolkit) return failure;
    return reworded(
        failure, failure.kind(),
        {failure.message(), scan_.toolkit->missing.empty() ? "" : " ", scan_.toolkit->missing,
         lacks_standard_headers ? " The standard headers could not be written: set TMPDIR to a writable folder." : ""});
  }

  nvrtc_output output_of(const tool_result& ran) const {
    nvrtc_output made{ran.code, log_of(ran), ran.names, {}, scan_.folders(), ran.is_repeatable};
    if (ran.has_tile_code) {
      made.warnings.push_back(warning(request_.name, {"any Tile kernels in it are left out, as no linker takes Tile "
                                                      "code. Compile those with nvrtcGetTileIR and tileiras"}));
    }
    if (!ran.warning.empty()) made.warnings.push_back(warning(request_.name, {ran.warning}));
    if (ran.used_precompiled_header)
      remark(config_.record, remark_kind::note,
             {request_.name, ": its includes were precompiled", stored_ ? ", and stored in the cache" : ""});
    return made;
  }

  // NVRTC lists such a name as if it were a header, besides the header that has the directive.
  bool is_name_in_line_directive(const include_scan& wider, const std::string& name) const {
    return any_of(call_.inputs, [&](const tool_input& text) { return renames_itself(text.content.view(), name); }) ||
           any_of(wider.files, [&](const included_file& file) { return renames_itself(file.content.view(), name); });
  }

  // Why no key can hold what NVRTC has read; unset if that of `wider` does.
  std::optional<std::string> why_not_covered(const include_scan& wider, const tool_result& ran) const {
    if (!wider.obstacle.empty()) return wider.obstacle;
    const std::chrono::nanoseconds began = source_.scan_began.time_since_epoch();
    for (const included_file& file : wider.files) {
      if (!scan_.has_file_at(file.path) && may_have_changed_since(file, static_cast<std::uint64_t>(began.count())))
        return cat({file.path, " has changed during the compile"});
    }
    for (const std::string& path : ran.headers.value_or(std::vector<std::string>())) {
      const bool is_given = any_of(call_.inputs, [&path](const tool_input& text) { return text.name == path; });
      const bool is_standard = standard_ && starts_with(path, standard_->path + "/") && !contains(path, "..");
      if (!is_given && !is_standard && !wider.covers(path) && !is_name_in_line_directive(wider, path))
        return cat({"it reads ", path, " by an unknown name"});
    }
    return std::nullopt;
  }

  void add_reads(const tool_result& ran, bool has_changed, checked_output& made) const {
    const auto refuse = [&](std::string_view why) {
      if (has_key_) note_not_cached(request_, why);
      made.output.is_repeatable = false;
    };
    if (!ran.headers && (call_.lists_headers || !prefix_.reads)) {
      return refuse(cat({"only NVRTC can tell which headers it reads. That takes CUDA ", first_nvrtc_that_lists_headers,
                         ", 512 MiB of room in TMPDIR and, after a few errors or #line directives, a worker"}));
    }
    const header_reads reads =
        ran.headers ? spelling_finder::find(*ran.headers, scan_, call_, system_folders()) : *prefix_.reads;
    if (!scan_.reads || !scan_.reads->includes(reads)) {
      header_reads all = scan_.reads ? *scan_.reads : header_reads();
      all.add(reads);
      made.wider_scan = source_.scan->with(all);
    }
    const include_scan& wider = made.wider_scan ? *made.wider_scan : scan_;
    if (const std::optional<std::string> why = why_not_covered(wider, ran)) return refuse(*why);
    if (!has_changed && !prefix_.key.empty() && !wider.traits.forbids_precompiling)
      prefix_memory::of(config_.toolchain).set_listed(prefix_key_, {prefix_.key, wider.reads, stamp_of(wider)});
  }

  const prepared_source& source_;
  const source_request& request_;
  const linker_config& config_;
  const include_scan& scan_;
  const bool has_key_;
  const std::vector<std::string>& names_;
  standard_folder_ptr standard_;
  tool_call call_;
  std::vector<std::string> flags_but_seed_;
  std::optional<stored_header> stored_;  // to be used
  std::string prefix_key_;
  listed_prefix prefix_;  // its key is empty unless the scan is incomplete, and the prefix may be precompiled
};

}  // namespace detail

JITWELD_END
