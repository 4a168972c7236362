#include "tests/fuzz/readers.hpp"
#include "jitweld/detail/code/cut/program_piece_writer.hpp"
#include "jitweld/detail/code/lto/literals.hpp"
#include "jitweld/detail/code/merge/merge.hpp"
#include "jitweld/detail/code/symbols/undefined.hpp"
#include "jitweld/detail/cuda/workers/worker_messages.hpp"

#include "jitweld/detail/code/cut/emit.hpp"
#include "jitweld/detail/code/cut/split.hpp"
#include "jitweld/detail/code/formats/linked_cubin.hpp"
#include "jitweld/detail/code/ptx/prune.hpp"
#include "jitweld/detail/code/symbols/graph.hpp"
#include "jitweld/utility/inspect.hpp"
#include "jitweld/utility/serialize.hpp"

namespace fuzz {
namespace {

using namespace jitweld;
using namespace jitweld::detail;

// As a link would: the table against itself, then its reachable part.
void resolve(const symbol_table& table) {
  symbol_graph graph;
  graph.add({"first", &table});
  graph.add({"second", &table});
  static_cast<void>(graph.check_conflicts());
  graph.mark_live({});
  if (!graph.undefined().empty()) undefined_error(graph, graph.undefined()[0]);
}

bool open_all(const result<void>& added, const outline& found) {
  if (!added) return false;
  entry_opener opener;
  for (const translation_unit& unit : found.units) {
    for (const entry& listed : unit.entries) {
      if (listed.unpacked_size > (64 << 20)) return false;  // allowed, but it would only measure memset
      const result<entry> opened = opener.open(unit.name, listed);
      if (!opened || !read_symbols(unit.name, *opened)) return false;
    }
  }
  return true;
}

void write_program_pieces(const ptx_module& source) {
  for (const piece_lines lines : {piece_lines::compacted, piece_lines::in_place}) {
    const program_cut cut = program_cutter::cut(source, lines);
    const program_piece_writer writer(source, cut);
    for (const program_piece& part : cut.pieces) writer.write(part);
  }
}

}  // namespace

bool ptx(std::string_view data) {
  const result<bytes> text = decode_text("x", bytes::borrow(data));
  if (!text || !looks_like_ptx(text->view()) || !read_ptx_header("x", *text)) return false;
  const result<bytes> clean = clean_ptx("x", *text);
  if (!clean) return false;
  const result<ptx_module> parsed = ptx_parser::parse("x", *clean);
  if (!parsed || !parsed->unreadable.empty()) return false;
  resolve(parsed->table);
  const ptx_module lowered = with_version(*parsed, isa(10, 0));
  if (const std::optional<ptx_module> pruned = prune_ptx(lowered, {true})) ptx_cutter::cut(*pruned);
  if (!parsed->indivisible.empty()) return true;
  find_read_only_literals(*parsed);
  if (!why_program_stays_whole(*parsed)) write_program_pieces(*parsed);
  for (const cut_rules& rules : {cut_rules{}, cut_rules{true}}) {
    const ptx_cut cut = ptx_cutter::cut(*parsed, rules);
    const ptx_piece_writer writer(*parsed, cut);
    for (const cut_piece& piece : cut.pieces) writer.write(piece);
    for (std::uint32_t i = 0; i < std::min<std::size_t>(parsed->table.symbols.size(), 4); ++i) writer.write({{i}});
  }
  return true;
}

bool cubin(std::string_view data) {
  if (!read_cubin_header("x", bytes::borrow(data))) return false;
  const result<symbol_table> table = read_cubin_symbols("x", data);
  if (table) resolve(*table);
  return static_cast<bool>(read_linked_cubin("x", data));
}

bool piece(std::string_view data) {
  const result<named_cubin> model = cubin_reader::read(bytes::borrow(data));
  if (!model) return false;
  std::vector<std::string> kernels;
  for (const named_section& section : model->sections)
    add_if(kernels, section.role == section_role::code && !section.is_mercury() && !is_stub(section.kernel),
           section.kernel);
  return static_cast<bool>(cubin_merger::merge({bytes::borrow(data)}, kernels));
}

bool fatbin(std::string_view data) {
  outline found;
  return open_all(add_fatbins("x", bytes::borrow(data), found), found);
}

bool object(std::string_view data) {
  outline found;
  return open_all(add_object("x", bytes::borrow(data), found), found);
}

bool archive(std::string_view data) {
  outline found;
  return looks_like_archive(data) && open_all(add_archive("x", bytes::borrow(data), found), found);
}

bool ltoir(std::string_view data) { return static_cast<bool>(read_ltoir_header("x", bytes::borrow(data))); }

// Sealed anew, so that the checksum does not hide the decoder.
bool stored(std::string_view data) {
  std::string sealed(data.substr(0, data.size() < 8 ? 0 : data.size() - 8));
  sealed += encoder().number(hash(sealed)).take();
  return deserialize_image(sealed) || deserialize_library(sealed);
}

bool message(std::string_view data) {
  struct channel {
    std::string_view left;

    os::transfer receive(char* to, std::size_t size, const os::wait_limit& /*limit*/) {
      if (left.copy(to, size) != size) return os::transfer::closed;
      left.remove_prefix(size);
      return os::transfer::done;
    }
  } from{data};
  std::string body;
  if (receive_message(from, body, {}) != os::transfer::done) return false;
  const std::optional<worker_request> request = decode_request(body);
  const std::optional<worker_reply> reply = decode_reply(body, 2);
  if ((request && encoded(*request) != body) || (reply && encoded(*reply) != body)) std::abort();
  return request || reply;
}

}  // namespace fuzz
