// Images and libraries as bytes that another process can read. docs/formats.md gives the layout.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "jitweld/detail/base/hash.hpp"
#include "jitweld/detail/code/inputs/closure.hpp"
#include "jitweld/detail/code/inputs/image_contents.hpp"
#include "jitweld/detail/store/encoding.hpp"
#include "jitweld/utility/declarations.hpp"

JITWELD_BEGIN
namespace detail {

enum class stored_format : std::uint64_t { first = 1, second = 2 };
inline constexpr std::string_view image_magic = "JWIMAGE\n";
inline constexpr std::string_view library_magic = "JWCODES\n";

inline bytes seal(std::string_view magic, stored_format format, encoder& body) {
  std::string sealed = std::string(magic) + encoder().choice(format).take() + body.take();
  sealed += encoder().number(hash(sealed)).take();
  return sealed;
}

inline error damaged(std::string_view what) {
  return fail(error_kind::bad_input, {"the stored ", what, " is cut short or damaged. Make it again."});
}

inline stored_format format_of(const bytes& stored) { return stored_format{u64_at(stored.view(), 8)}; }

inline result<decoder> unseal(const bytes& stored, std::string_view magic, stored_format newest,
                              std::string_view what) {
  const std::string_view all = stored.view();
  if (!starts_with(all, magic)) {
    return fail(error_kind::bad_input, {"these bytes are not a stored ", what, ". Give what serialize() returned."});
  }
  if (all.size() < 24 || hash(all.substr(0, all.size() - 8)) != u64_at(all, all.size() - 8)) return damaged(what);
  if (u64_at(all, 8) == 0) return damaged(what);
  if (format_of(stored) > newest) {
    return fail(error_kind::input_too_new,
                {"the stored ", what, " has format ", u64_at(all, 8), ", and this jitweld reads up to format ",
                 static_cast<std::uint64_t>(newest), ". Update jitweld."});
  }
  return decoder(stored.owned().slice(16, all.size() - 24));
}

inline error unstorable_hooks(std::string_view input) {
  return fail(error_kind::bad_input, {input,
                                      " has hooks, which cannot be stored. Put it in a runtime_library(), and "
                                      "give that library again when reading."});
}

// Finds a runtime library among those supplied, also inside one another.
inline result<library_ptr> supplied_library(const code_library& supplied, const std::string& name) {
  closure all;
  if (auto added = all.add(access::state(supplied)); !added) return added.error();
  for (std::size_t i = 0; i < all.on_demand().size(); ++i) {
    library_ptr library = all.on_demand()[i];
    if (library->runtime_name == name) return library;
    if (auto opened = all.open(library); !opened) return opened.error();
  }
  return fail(error_kind::bad_input,
              {"the stored code uses the hooks of the runtime library '", name, "'. Give that library when reading."});
}

// Writes each input and library once, children first; members refer to them by position.
class library_writer {
 public:
  enum class record : unsigned char { code, library, supplied, detailed_code };

  result<std::uint64_t> write(const library_ptr& library) {
    if (written_.count(library.get()) != 0) return position_of(library.get());
    if (!library->runtime_name.empty()) {
      closure content;
      if (auto opened = content.open(library); !opened) return opened.error();
      if (!content.hooks().empty()) {
        out_.choice(record::supplied).text(library->runtime_name);
        return position_of(library.get());
      }
    }
    std::vector<std::uint64_t> members;
    for (const library_member& member : library->members) {
      result<std::uint64_t> position = member.library ? write(member.library) : write(*member.code);
      if (!position) return position;
      members.push_back(*position);
    }
    out_.choice(record::library).text(library->runtime_name).flag(library->is_function).number(members.size());
    for (const std::uint64_t position : members) out_.number(position);
    return position_of(library.get());
  }

  // The oldest format that holds all of it.
  bytes sealed() { return seal(library_magic, format_, out_); }

 private:
  result<std::uint64_t> write(const input& code) {
    if (written_.count(&code) != 0) return position_of(&code);
    if (!code.hooks.empty()) return unstorable_hooks(code.name.empty() ? "an unnamed input" : code.name);
    const source_options& source = code.source;
    const bool has_details = !code.lowered.empty() || !source.bundles.empty() || source.standard || source.fast_math ||
                             source.default_device || !source.standard_headers;
    out_.choice(has_details ? record::detailed_code : record::code)
        .choice(code.kind)
        .text(code.name)
        .text(code.content.view())
        .texts(code.needed_libraries);
    out_.texts(source.include_dirs).texts(source.defines).texts(source.name_expressions).texts(source.flags);
    write(source.headers);
    if (has_details) write_details(code);
    return position_of(&code);
  }

  void write(const std::vector<source_header>& headers) {
    out_.number(headers.size());
    for (const source_header& header : headers) out_.text(header.name).text(header.text.view());
  }

  // A bundle is its number, and the first time its headers too.
  void write_details(const input& code) {
    const source_options& source = code.source;
    format_ = stored_format::second;
    encode(out_, code.lowered);
    out_.number(source.standard ? static_cast<std::uint64_t>(*source.standard) : 0);
    out_.flag(source.fast_math).flag(source.default_device).flag(source.standard_headers).number(source.bundles.size());
    for (const header_bundle& bundle : source.bundles) {
      const auto [known, is_new] = bundles_.try_emplace(&bundle.headers(), bundles_.size());
      out_.number(known->second);
      if (is_new) write(bundle.headers());
    }
  }

  std::uint64_t position_of(const void* written) {
    return written_.try_emplace(written, written_.size()).first->second;
  }

  encoder out_;
  stored_format format_ = stored_format::first;
  std::unordered_map<const void*, std::uint64_t> written_;
  std::unordered_map<const void*, std::uint64_t> bundles_;
};

inline std::vector<source_header> decode_headers(decoder& in) {
  std::vector<source_header> headers;
  for (std::size_t left = in.count(); left != 0 && in.ok(); --left) headers.push_back({in.text(), in.blob()});
  return headers;
}

inline void decode_details(decoder& in, input& code, std::vector<header_bundle>& bundles) {
  source_options& source = code.source;
  code.lowered = decode_names(in);
  if (const auto standard = in.choice(language_standard::cpp23); static_cast<int>(standard) != 0)
    source.standard = standard;
  source.fast_math = in.flag();
  source.default_device = in.flag();
  source.standard_headers = in.flag();
  for (std::size_t left = in.count(); left != 0 && in.ok(); --left) {
    const std::uint64_t number = in.number(bundles.size());
    if (number == bundles.size()) bundles.emplace_back(decode_headers(in));
    source.bundles.push_back(bundles[number]);
  }
}

inline input decode_input(decoder& in) {
  input code{in.choice(code_kind::ltoir), in.text(), in.blob(), {}, in.texts(), {}};
  code.source = {in.texts(), in.texts(), {}, in.texts(), in.texts()};
  code.source.headers = decode_headers(in);
  return code;
}

}  // namespace detail

inline result<bytes> serialize(const linked_image& image) {
  const detail::image_state& state = *detail::access::state(image);
  std::vector<std::string> hooked;
  for (const detail::bound_hooks& bound : state.hooks) {
    if (bound.runtime_library.empty()) return detail::unstorable_hooks(bound.input);
    detail::add_once(hooked, bound.runtime_library);
  }
  detail::encoder out;
  out.text(state.name).choice(state.kind).text(to_string(state.target));
  detail::encode(out, state.product);
  detail::encode(out, state.lowered);
  out.text(state.plan.route).flag(state.plan.lto).texts(state.plan.notes).number(state.plan.considered.size());
  for (const route_report& report : state.plan.considered) out.text(report.name).choice(report.level).text(report.text);
  out.texts(hooked);
  // The oldest format that holds all of it.
  if (!state.plan.quick) return detail::seal(detail::image_magic, detail::stored_format::first, out);
  return detail::seal(detail::image_magic, detail::stored_format::second, out.flag(state.plan.quick));
}

inline result<linked_image> deserialize_image(const bytes& stored, const code_library& runtimes) {
  result<detail::decoder> in = detail::unseal(stored, detail::image_magic, detail::stored_format::second, "image");
  if (!in) return in.error();
  detail::image_state state;
  state.name = in->text();
  state.kind = in->choice(output_kind::ptx);
  state.plan.target = parse_arch(in->text());
  state.product = detail::decode_product(*in);
  state.lowered = detail::decode_names(*in);
  state.plan.route = in->text();
  state.plan.lto = in->flag();
  state.plan.notes = in->texts();
  for (std::size_t left = in->count(); left != 0 && in->ok(); --left) {
    state.plan.considered.push_back({in->text(), in->choice(support::impossible), in->text()});
  }
  const std::vector<std::string> hooked = in->texts();
  state.plan.quick = detail::format_of(stored) >= detail::stored_format::second && in->flag();
  if (!in->finished() || !state.plan.target) return detail::damaged("image");
  state.target = *state.plan.target;

  detail::closure libraries;
  for (const std::string& name : hooked) {
    const result<detail::library_ptr> library = detail::supplied_library(runtimes, name);
    if (!library) return library.error();
    if (auto opened = libraries.open(*library); !opened) return opened.error();
  }
  state.hooks = libraries.hooks();
  state.read_contents = detail::read_image_contents;
  return detail::access::make<linked_image>(std::move(state));
}

inline result<bytes> serialize(const code_library& library) {
  if (auto flat = detail::closure().add(detail::access::state(library)); !flat) return flat.error();
  detail::library_writer writer;
  if (auto written = writer.write(detail::access::state(library)); !written) return written.error();
  return writer.sealed();
}

inline result<code_library> deserialize_library(const bytes& stored, const code_library& runtimes) {
  using record = detail::library_writer::record;
  result<detail::decoder> in = detail::unseal(stored, detail::library_magic, detail::stored_format::second, "library");
  if (!in) return in.error();
  std::vector<detail::library_member> read;
  std::vector<header_bundle> bundles;
  while (in->ok() && !in->finished()) {
    const record next = in->choice(record::detailed_code);
    if (next == record::code || next == record::detailed_code) {
      detail::input code = detail::decode_input(*in);
      if (next == record::detailed_code) detail::decode_details(*in, code, bundles);
      read.push_back({detail::share(std::move(code)), nullptr});
    } else if (next == record::supplied) {
      const result<detail::library_ptr> library = detail::supplied_library(runtimes, in->text());
      if (!library) return library.error();
      read.push_back({nullptr, *library});
    } else {
      detail::library_node node{{}, in->text(), in->flag()};
      for (std::size_t left = in->count(); left != 0 && in->ok(); --left) {
        if (const std::uint64_t at = in->number(); in->require(at < read.size())) node.members.push_back(read[at]);
      }
      read.push_back({nullptr, detail::make_node(std::move(node))});
      in->require(read.back().library->depth <= limits::nesting);
    }
  }
  if (!in->finished() || read.empty() || !read.back().library) return detail::damaged("library");
  return detail::access::make<code_library>(read.back().library);
}

JITWELD_END
