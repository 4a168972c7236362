// Inputs that are cut, zeroed or scrambled.
#include <random>

#include "jitweld/detail/cuda/workers/worker_messages.hpp"
#include "jitweld/utility/inspect.hpp"
#include "tests/fuzz/readers.hpp"
#include "tests/support/fixtures.hpp"

namespace test::inspect_damage_test {

using namespace jw::detail;

jw::result<jw::linked_image> link_damaged(const jw::any_linker& with, const std::string& name,
                                          std::string_view content) {
  // An exact allocation, so that ASan sees a read past the end.
  const std::vector<char> exact(content.begin(), content.end());
  return with.link({jw::detect_code(name, jw::bytes::borrow(exact.data(), exact.size()))}, {jw::sm(90)});
}

TEST_CASE("a binary input cut at any length is refused") {
  const jw::any_linker with = linker();
  for (const char* name : {"alone.cubin", "alone.fatbin", "alone.o", "alone.a", "both.a", "callee-lz4.fatbin",
                           "callee-plain.fatbin", "callee-lto.fatbin"}) {
    const jw::bytes whole = input_bytes(name);
    std::size_t wrong = 0;
    for (std::size_t size = 0; size < whole.size(); ++size) {
      const auto linked = link_damaged(with, name, whole.view().substr(0, size));
      if (linked || linked.error().kind() != jw::error_kind::bad_input || !contains(linked.error().message(), name))
        wrong = size + 1;
    }
    CHECK_MESSAGE(wrong == 0, cat({name, " cut to ", wrong - 1}));
  }
}

TEST_CASE("a binary input whose second half is zeros is refused") {
  for (const char* name : {"alone.cubin", "alone.fatbin", "alone.o", "alone.a", "alone.ltoir", "callee-lz4.fatbin",
                           "callee-plain.fatbin"}) {
    std::string content(input_bytes(name).view());
    std::fill(content.begin() + static_cast<std::ptrdiff_t>(content.size() / 2), content.end(), '\0');
    CAPTURE(name);
    expect_error(link_damaged(linker(), name, content), jw::error_kind::bad_input, {name});
  }
}

TEST_CASE("a cubin with zeros over its symbols or call graph, and an archive with a wiped member, are refused") {
  const jw::bytes cubin = input_bytes("caller.cubin");
  const elf_file elf = must(read_elf("cubin", cubin.view()));
  for (const std::string_view section : {elf.section(".symtab").substr(24), elf.section(".nv.callgraph")}) {
    for (std::size_t at = 0; at + 32 <= section.size(); at += 24) {
      std::string content(cubin.view());
      content.replace(static_cast<std::size_t>(section.data() - cubin.data()) + at, 32, 32, '\0');
      expect_error(link_damaged(linker(), "caller.cubin", content), jw::error_kind::bad_input);
    }
  }
  std::string archive(input_bytes("both.a").view());
  archive[archive.find("\177ELF")] = 'x';
  expect_error(link_damaged(linker(), "both.a", archive), jw::error_kind::bad_input, {"both.a(caller.o)"});
}

std::string member(std::string_view name, std::string_view content) {
  std::string header = cat({name, "/"});
  header.resize(48, ' ');
  header += cat({content.size()});
  header.resize(58, ' ');
  return cat({header, "`\n", content});
}

TEST_CASE("an archive's member of no known kind is refused if it is named as code or is all zeros") {
  const auto read = [](std::string_view name, std::string_view content) {
    return jw::inspect(jw::archive{"a", cat({"!<arch>\n", member(name, content)})});
  };
  for (const char* name : {"x.o", "x.cubin", "x.fatbin", "x.ptx", "x.ltoir"})
    expect_error(read(name, "no code."), jw::error_kind::bad_input, {cat({"a(", name, ")"})});
  for (const char* name : {"x.ltoir", "x", "x.lto"})
    expect_error(read(name, std::string(64, '\0')), jw::error_kind::bad_input, {cat({"a(", name, ")"})});
  CHECK(must(read("table.bin", std::string(64, '\0') + "data")).entries.empty());
  CHECK(must(read("README", "no code.")).entries.empty());
  CHECK(must(read("host.o", "BC\xC0\xDE")).entries.empty());
  CHECK(must(read("__.SYMDEF", std::string(16, '\0'))).entries.empty());
}

TEST_CASE("all that the readers miss is LTO-IR cut between words, and nvJitLink 13 then names it") {
  const jw::bytes whole = input_bytes("alone.ltoir");
  const jw::any_linker with = linker();
  for (std::size_t size = 0; size < whole.size(); ++size) {
    const bool is_missed = static_cast<bool>(jw::inspect(jw::ltoir{whole.slice(0, size)}));
    CHECK(is_missed == (size % 4 == 0 && size >= u32_at(whole.view(), 20) + 64));
    CAPTURE(size);
    expect_error(link_damaged(with, "cut.ltoir", whole.view().substr(0, size)), jw::error_kind::bad_input,
                 {"cut.ltoir"});
  }
}

TEST_CASE("seeded changes to good inputs crash no reader") {
  const std::pair<const char*, bool (*)(std::string_view)> readers[] = {
      {"state-lineinfo.ptx", fuzz::ptx},   {"caller.cubin", fuzz::cubin},    {"callee-plain.fatbin", fuzz::fatbin},
      {"callee-lz4.fatbin", fuzz::fatbin}, {"both.o", fuzz::object},         {"both.a", fuzz::archive},
      {"alone.ltoir", fuzz::ltoir},        {"warp_calls.cubin", fuzz::piece}};
  std::mt19937 random(20240611);
  for (const auto& [name, read] : readers) {
    const jw::bytes good = input_bytes(name);
    CHECK(read(good.view()));
    int refused = 0;
    for (int round = 0; round < 200; ++round) {
      std::vector<char> changed(good.data(), good.data() + good.size());
      // Headers and tables sit at the two ends.
      for (unsigned left = 1 + random() % 6; left != 0; --left) {
        const std::size_t near = random() % std::min<std::size_t>(changed.size(), round % 3 == 0   ? changed.size()
                                                                                  : round % 3 == 1 ? 96
                                                                                                   : 1024);
        changed[round % 3 == 2 ? changed.size() - 1 - near : near] =
            static_cast<char>(random() % 2 == 0 ? 0xFF : random());
      }
      refused += read({changed.data(), changed.size()}) ? 0 : 1;
    }
    CHECK(refused > 0);
  }
}

TEST_CASE("a worker's message that is cut is refused, and one with any byte changed is read safely") {
  const tool_call call{
      {"-lto"}, {{"a", jw::code_kind::ltoir, "code"}}, jw::code_kind::ptx, {"f<1>"}, {"key", "folder", 2, true}, true};
  tool_result made;
  made.status = -3;
  made.last_step = tool_step::input;
  made.last_input = 1;
  made.code = "code";
  made.logs = {{"a", "info", "errors"}};
  made.names = {{"f<1>", "_Z1f"}};
  made.has_tile_code = true;
  made.used_precompiled_header = true;
  made.headers = std::vector<std::string>{"header.h"};
  made.spoils_tracing = true;
  made.nvrtc_address = "7f00";
  for (const std::string& body :
       {encoded(worker_request{{jw::tool::nvrtc, jw::cuda(13, 2), "path", "stamp"}, "/", call}),
        encoded(worker_reply{"", made})}) {
    CHECK(fuzz::message(encoder().text(body).take()));
    for (std::size_t at = 0; at < body.size(); ++at) {
      CHECK(!fuzz::message(encoder().text(body.substr(0, at)).take()));
      std::string changed = encoder().text(body).take();
      changed[at] = static_cast<char>(changed[at] ^ 0x81);
      CHECK((!fuzz::message(changed) || at >= 8));
    }
  }
}

TEST_CASE("sizes and nesting past the limits are refused before memory is taken") {
  expect_error(jw::inspect(jw::cubin{"huge", jw::bytes::borrow("x", jw::limits::input_bytes + 1)}),
               jw::error_kind::limit_exceeded, {"huge", "2048 MiB"});

  std::string bomb(input_bytes("callee-ptx.fatbin").view());
  const auto put = [&bomb](std::size_t at, auto value) { std::memcpy(&bomb[at], &value, sizeof value); };
  put(16 + 56, std::uint64_t{3} << 30);
  expect_error(jw::inspect(jw::fatbin{"bomb", bomb}), jw::error_kind::bad_input, {"wrong size"});
  bomb.resize(16 + u32_at(bomb, 20) + (1 << 20), 'x');
  put(8, std::uint64_t{bomb.size() - 16});
  put(24, std::uint64_t{1} << 20);
  put(32, std::uint32_t{1} << 20);
  expect_error(jw::inspect(jw::fatbin{"bomb", bomb}), jw::error_kind::limit_exceeded, {"bomb", "unpacked"});

  expect_error(jw::inspect(jw::archive{"outer", "!<arch>\n" + member("m.o", input_bytes("alone.a").view())}),
               jw::error_kind::limit_exceeded, {"outer(m.o)"});
  std::string crowded = "!<arch>\n";
  for (std::size_t i = 0; i <= jw::limits::inputs; ++i) crowded += member("m.o", "");
  expect_error(jw::inspect(jw::archive{"crowded", crowded}), jw::error_kind::limit_exceeded, {"65536 members"});
}

}  // namespace test::inspect_damage_test
