#include "src/nvjitlink/session.hpp"

#include <fnmatch.h>

#include <cstring>

#include "src/common/cache_server.hpp"
#include "src/common/logs.hpp"

namespace drop_in {
namespace {

using jw::detail::any_of;
using jw::detail::cat;

std::optional<jw::code_kind> kind_of(input_type type) {
  constexpr jw::code_kind kinds[] = {jw::code_kind::cubin,  jw::code_kind::ptx,    jw::code_kind::ltoir,
                                     jw::code_kind::fatbin, jw::code_kind::object, jw::code_kind::archive};
  if (type < input_type::cubin || type > input_type::library) return std::nullopt;
  return kinds[static_cast<int>(type) - 1];
}

bool wants_info(const jw::link_options& options) {
  return options.verbose || options.time ||
         any_of(options.ptxas_flags, [](const std::string& flag) { return flag == "-v" || flag == "--verbose"; });
}

}  // namespace

session::~session() {
  if (handle_ != nullptr) vendor_->api.destroy(&handle_);
}

// The vendor judges the options, so the same ones are refused, in its own words.
status session::create(const std::vector<std::string>& words) {
  if (!vendor_) return refuse(status::internal, vendor_.error());
  std::vector<const char*> flags = jw::detail::c_strings(words);
  flags.push_back(nullptr);  // the vendor refuses a null list
  const status created{vendor_->api.create(&handle_, static_cast<std::uint32_t>(words.size()), flags.data())};
  const jw::result<jw::link_options> parsed = jw::parse_link_options(words);
  if (parsed) options_ = *parsed;
  const bool is_ptx = options_.output == jw::output_kind::ptx;
  const bool is_virtual =
      any_of(words, [](const std::string& word) { return jw::detail::contains(word, "-arch=compute_"); });
  is_handed_over_ = created != status::success || !parsed || !options_.linker_flags.empty() ||
                    (is_ptx && !options_.lto) || (is_virtual && !is_ptx);
  return created;
}

status session::add(input_type type, const void* data, std::size_t size, const char* name) {
  if (!vendor_) return failure_;
  if (!is_handed_over_ && data != nullptr && size != 0 && !is_complete_) {
    const std::string called = name != nullptr ? name : "";
    const jw::bytes content(data, size);
    const jw::code_kind kind = jw::detail::kind_of_content(content.view());
    const jw::linkable_code code = jw::detail::make_code<jw::linkable_code>({kind, called, content, {}, {}, {}});
    const jw::detail::input& held = *jw::detail::input_of(code);
    const jw::result<jw::detail::outline_ptr> found =
        jw::detail::outline_of(held, jw::detail::name_of(held, inputs_.size()));
    const bool is_as_declared = type == input_type::any || kind_of(type) == kind;
    // The vendor can crash on a damaged binary, or drop its kernels.
    if (!found && is_as_declared && kind != jw::code_kind::ptx) return refuse(status::invalid_input, found.error());
    const bool has_ltoir = found && any_of((*found)->units, [this](const jw::detail::translation_unit& unit) {
                             return jw::detail::offers_ltoir(unit, *options_.target);
                           });
    if (found && is_as_declared && (options_.lto || !has_ltoir)) {
      has_ltoir_ = has_ltoir_ || has_ltoir;
      inputs_.push_back({type, called, code});
      return status::success;
    }
  }
  if (const status earlier = hand_over(); earlier != status::success) return earlier;
  return status{vendor_->api.add(handle_, static_cast<int>(type), data, size, name)};
}

status session::add_file(input_type type, const char* path) {
  if (!vendor_) return failure_;
  if (!is_handed_over_ && path != nullptr) {
    if (const jw::result<jw::bytes> content = jw::detail::os::read_file(path))
      return add(type, content->data(), content->size(), path);
  }
  if (const status earlier = hand_over(); earlier != status::success) return earlier;
  return status{vendor_->add_file(handle_, static_cast<int>(type), path)};
}

// The vendor matches parts of names, with * for any text. Unset if not all the names can be read, or none matches.
std::optional<std::vector<std::string>> session::exact_kernels() const {
  std::vector<std::string> kernels;
  for (const input& one : inputs_) {
    const jw::result<jw::code_info> info = jw::inspect(one.code, vendor_->config);
    if (!info) return std::nullopt;
    for (const jw::entry_info& entry : info->entries) {
      if (!entry.symbols) return std::nullopt;
      for (const jw::symbol& symbol : *entry.symbols) {
        const auto matches = [&symbol](const std::string& part) {
          return fnmatch(("*" + part + "*").c_str(), symbol.name.c_str(), 0) == 0;
        };
        if (symbol.kind == jw::symbol_kind::kernel && symbol.defined && any_of(options_.kernels, matches))
          jw::detail::add_once(kernels, symbol.name);
      }
    }
  }
  const auto is_special = [](const std::string& part) { return part.find_first_of(",?[\\") != std::string::npos; };
  return kernels.empty() || any_of(options_.kernels, is_special) ? std::nullopt : std::optional(kernels);
}

// The vendor tells most failures itself, with its own code and log. It would pass these in silence, or hang after them.
bool session::is_for_vendor(const jw::error& failure) const {
  switch (failure.kind()) {
    case jw::error_kind::duplicate_symbol:
    case jw::error_kind::prototype_mismatch:
    case jw::error_kind::not_relocatable:
    case jw::error_kind::bad_input:
    case jw::error_kind::limit_exceeded:
    case jw::error_kind::link_failed:
      return failure.vendor_status() != 0;
    case jw::error_kind::input_too_new:
      return !any_of(inputs_, [](const input& one) {
        return !std::holds_alternative<jw::ptx>(one.code) && !std::holds_alternative<jw::ltoir>(one.code);
      });
    default:
      return true;
  }
}

status session::complete() {
  if (failure_ != status::success) return failure_;
  if (!is_handed_over_ && !is_complete_ && !inputs_.empty() && options_.lto == has_ltoir_) {
    jw::link_options options = options_;
    const std::optional<std::vector<std::string>> kernels = options.kernels.empty() ? options.kernels : exact_kernels();
    options.kernels = kernels.value_or(options.kernels);
    jw::code_library::builder all;
    for (const input& one : inputs_) all.add(one.code);
    const jw::result<jw::linked_image> image =
        kernels ? vendor_->linker.link(all.build(), options) : jw::error(jw::error_kind::unknown_kernel, {});
    programs::server_of_process().print_warning();
    if (image) {
      is_complete_ = true;
      image_ = *image;
      if (image->kind() == jw::output_kind::ptx) ptx_ = image->code().view();
      error_log_ = image->error_log();
      info_log_ = wants_info(options) ? image->info_log() : programs::warning_lines_of(image->info_log());
      if (options.verbose) info_log_ += "jitweld: " + image->plan().explain();
      for (const jw::diagnostic& note : options.verbose ? image->warnings() : std::vector<jw::diagnostic>())
        info_log_ += cat({"jitweld: ", to_string(note), "\n"});
      return status::success;
    }
    if (!is_for_vendor(image.error())) {
      const bool is_input =
          image.error().kind() != jw::error_kind::link_failed && image.error().kind() != jw::error_kind::limit_exceeded;
      return refuse(is_input ? status::invalid_input : status::internal, image.error());
    }
  }
  if (const status earlier = hand_over(); earlier != status::success) return earlier;
  return status{vendor_->api.complete(handle_)};
}

status session::refuse(status code, const jw::error& failure) {
  error_log_ += cat({"jitweld: error[", to_string(failure.kind()), "]: ", failure.message(), "\n"});
  return failure_ = code;
}

// The vendor compiles PTX when it is added, so an earlier input may fail only now.
status session::hand_over() {
  if (failure_ != status::success || std::exchange(is_handed_over_, true)) return failure_;
  for (const input& one : inputs_) {
    const jw::bytes& content = jw::detail::input_of(one.code)->content;
    const status added{
        vendor_->api.add(handle_, static_cast<int>(one.type), content.data(), content.size(), one.name.c_str())};
    if (added != status::success) return added;
  }
  return is_complete_ ? status{vendor_->api.complete(handle_)} : status::success;
}

// With the NUL that the vendor counts in a text that is not empty. Unset if only the vendor can answer.
std::optional<std::string_view> session::own(product which) const {
  const auto with_nul = [](std::string_view text) {
    return std::string_view(text.data(), text.empty() ? 0 : text.size() + 1);
  };
  const bool is_ptx = options_.output == jw::output_kind::ptx;
  if (image_ && which == product::cubin && !is_ptx) return image_->code().view();
  if (image_ && which == product::ptx && is_ptx) return with_nul(ptx_);
  if (is_handed_over_ && !image_) return std::nullopt;
  if (which == product::error_log) return with_nul(error_log_);
  if (which == product::info_log) return with_nul(info_log_);
  return std::nullopt;
}

status session::get_size(product which, std::size_t* size) {
  if (const std::optional<std::string_view> content = own(which)) {
    if (size == nullptr) return status::null_input;
    *size = content->size();
    return status::success;
  }
  const status earlier = hand_over();
  return earlier != status::success ? earlier : vendor_->get_size(handle_, which, size);
}

status session::get(product which, void* buffer) {
  if (const std::optional<std::string_view> content = own(which)) {
    if (buffer == nullptr) return content->empty() ? status::success : status::null_input;
    if (content->empty()) return status::success;
    std::memcpy(buffer, content->data(), content->size());
    return status::success;
  }
  const status earlier = hand_over();
  return earlier != status::success ? earlier : vendor_->get(handle_, which, buffer);
}

}  // namespace drop_in
