#include "jitweld/detail/os/file.hpp"
#include "jitweld/detail/os/path.hpp"
#include "jitweld/detail/os/temp_directory.hpp"

#include <doctest/doctest.h>
#include <atomic>
#include <cstdio>

#include "tests/support/threads.hpp"

namespace os_file_test {

namespace os = jitweld::detail::os;
using names = std::vector<std::string>;

std::string content_of(const std::string& path) {
  const auto content = os::read_file(path);
  return content ? std::string(content->view()) : "(unreadable)";
}

void put(const std::string& path, std::string_view content = "") {
  REQUIRE(os::make_private_directories(os::directory_of(path)) == 0);
  REQUIRE(os::write_file(path, content, os::write_mode::create_private) == 0);
}

names listed(const std::string& folder) {
  names found = os::list_directory(folder);
#ifdef _WIN32
  found.erase(std::remove(found.begin(), found.end(), "lock"), found.end());  // that of a temp_directory
#endif
  std::sort(found.begin(), found.end());
  return found;
}

TEST_CASE("os: paths come apart at the last separator") {
  CHECK(os::directory_of("a/b/c.ptx") == "a/b");
  CHECK(os::directory_of("c.ptx") == ".");
  CHECK(os::directory_of("/c.ptx") == "/");
  CHECK(os::file_name_of("a/b/c.ptx") == "c.ptx");
  CHECK(os::file_name_of("c.ptx") == "c.ptx");
  CHECK(os::is_absolute("/a"));
  for (const char* relative : {"", ".", "a/b", "../a", "C:a", "C:"}) CHECK_FALSE(os::is_absolute(relative));
#ifdef _WIN32
  CHECK(os::directory_of("C:\\a\\b.ptx") == "C:\\a");
  CHECK(os::directory_of("C:/b.ptx") == "C:/");
  CHECK(os::file_name_of("C:/a\\b.ptx") == "b.ptx");
  for (const char* absolute : {"C:/a", "c:\\a", "\\\\server\\share"}) CHECK(os::is_absolute(absolute));
#endif
}

TEST_CASE("os: every byte survives a file") {
  const os::temp_directory folder;
  std::string content = "\r\n\n\x1a";
  for (int i = 0; i < 100000; ++i) content += static_cast<char>(i);
  put(folder.path() + "/data", content);
  put(folder.path() + "/empty");
  CHECK((content_of(folder.path() + "/data") == content));
  CHECK(content_of(folder.path() + "/empty").empty());

  const os::file_status data = os::status_of(folder.path() + "/data");
  CHECK((data.exists && data.is_regular && !data.is_directory && data.trusted));
  CHECK(data.size == content.size());
  CHECK(data.inode != os::status_of(folder.path() + "/empty").inode);
  CHECK(os::status_of(folder.path()).is_directory);
  CHECK_FALSE(os::status_of(folder.path() + "/absent").exists);
  CHECK_FALSE(os::status_of("").exists);
}

TEST_CASE("os: what cannot be read is named, with the cause") {
  const os::temp_directory folder;
  put(folder.path() + "/data");
  const auto refused = [](const std::string& path, int cause) {
    const auto content = os::read_file(path);
    REQUIRE(!content);
    CHECK(content.error().kind() == jitweld::error_kind::bad_input);
    CHECK(jitweld::detail::starts_with(content.error().message(), path));
    CHECK(jitweld::detail::contains(content.error().message(), std::strerror(cause)));
  };
  refused(folder.path() + "/absent", ENOENT);
  refused(folder.path(), EISDIR);
  refused(folder.path() + "/data" + '\0' + "more", EINVAL);
}

TEST_CASE("os: creating never overwrites, and appending keeps what is there") {
  const os::temp_directory folder;
  const std::string path = folder.path() + "/data";
  CHECK(os::write_file(path, "one", os::write_mode::append_private) == 0);
  CHECK(os::write_file(path, "lost", os::write_mode::create_private) == EEXIST);
  CHECK(os::write_file(path, "lost", os::write_mode::create_public) == EEXIST);
  CHECK(os::write_file(path, "two", os::write_mode::append_private) == 0);
  CHECK(content_of(path) == "onetwo");
  CHECK(os::write_file(folder.path() + "/absent/data", "", os::write_mode::create_private) == ENOENT);
}

bool is_wine() {
  void* system = os::loaded_library("ntdll.dll");
  return system != nullptr && os::find_symbol(system, "wine_get_version") != nullptr;
}

// Wine appends in two steps, a seek and a write.
TEST_CASE("os: appends from several threads are all kept" * doctest::skip(is_wine())) {
  const os::temp_directory folder;
  const std::string path = folder.path() + "/tally";
  const auto append = [&](std::size_t) -> jitweld::result<void> {
    os::write_file(path, "...", os::write_mode::append_private);
    return {};
  };
  REQUIRE(test::run_in_parallel({4}, 100, append));
  CHECK(os::status_of(path).size == 300);
}

TEST_CASE("os: names are UTF-8, and paths may be long") {
  const os::temp_directory folder;
  const std::string name = "\xd1\x8f\xd0\xb4\xd1\x80\xd0\xbe \xe6\xa0\xb8.ptx";
  std::string deep = folder.path();
  for (int i = 0; i < 4; ++i) deep += "/" + std::string(100, 'd');
  put(deep + "/" + name, "text");
  CHECK(content_of(deep + "/" + name) == "text");
  put(folder.path() + "/short/" + name);
  CHECK(listed(folder.path() + "/short") == names{name});
#ifdef __MINGW32__
  std::puts("skipped: os: listing a long path, which MinGW's library cannot do");
#else
  CHECK(listed(deep) == names{name});
#endif
  CHECK(os::real_path(deep + "/" + name) ==
        os::real_path(folder.path()) + deep.substr(folder.path().size()) + "/" + name);
}

TEST_CASE("os: a real path is absolute and has no detours") {
  const os::temp_directory folder;
  put(folder.path() + "/a/data");
  CHECK(os::real_path(folder.path() + "/a/../a/./data") == os::real_path(folder.path()) + "/a/data");
  CHECK(os::is_absolute(os::real_path(".")));
  CHECK(os::real_path(folder.path() + "/absent").empty());
}

TEST_CASE("os: touch orders files, by the system's clock") {
  const os::temp_directory folder;
  const std::string older = folder.path() + "/older";
  const std::string newer = folder.path() + "/newer";
  put(newer);
  put(older);
  os::touch(older);
  os::touch(newer);
  CHECK(os::status_of(older).modified_ns < os::status_of(newer).modified_ns);
  const auto now = std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
  CHECK(static_cast<double>(os::status_of(newer).modified_ns) / 1e9 == doctest::Approx(now).epsilon(1e-7));
}

TEST_CASE("os: replace_file leaves no draft, whether it works or not") {
  const os::temp_directory folder;
  const std::string path = folder.path() + "/data";
  CHECK(os::replace_file(path, "old", os::write_mode::create_public) == 0);
  CHECK(os::replace_file(path, "new", os::write_mode::create_private) == 0);
  CHECK(content_of(path) == "new");
  put(folder.path() + "/folder/kept");
  CHECK(os::replace_file(folder.path() + "/folder", "new", os::write_mode::create_private) != 0);
  CHECK(os::replace_file(folder.path() + "/absent/data", "new", os::write_mode::create_private) == ENOENT);
  CHECK(listed(folder.path()) == names{"data", "folder"});
}

TEST_CASE("os: while a file is being replaced, a reader never sees a part of it") {
  const os::temp_directory folder;
  const std::string path = folder.path() + "/data";
  const std::string versions[] = {std::string(200000, 'a'), std::string(100000, 'b')};
  put(path, versions[0]);
  std::atomic<int> whole{0};
  std::atomic<int> torn{0};
  const auto write_or_read = [&](std::size_t i) -> jitweld::result<void> {
    if (i % 2 == 0) {
      os::replace_file(path, versions[i / 2 % 2], os::write_mode::create_private);
    } else if (const auto seen = os::read_file(path)) {
      ++(seen->view() == versions[0] || seen->view() == versions[1] ? whole : torn);
    }
    return {};
  };
  REQUIRE(test::run_in_parallel({4}, 80, write_or_read));
  CHECK(whole.load() > 0);
  CHECK(torn.load() == 0);
  CHECK(listed(folder.path()) == names{"data"});
}

TEST_CASE("os: glob gives what exists, highest name first") {
  const os::temp_directory folder;
  const std::string& top = folder.path();
  for (const char* file :
       {"/cuda-12/lib/a.so", "/cuda-13/lib/a.so", "/cuda-13/lib/a.txt", "/cuda-14/bin/a", "/other/lib/a.so"}) {
    put(top + file);
  }
  CHECK(os::glob(top, "cuda-*/lib/*.so") == names{top + "/cuda-13/lib/a.so", top + "/cuda-12/lib/a.so"});
  CHECK(os::glob(top, "other/lib") == names{top + "/other/lib"});
  CHECK(os::glob(top, "*/include").empty());
  CHECK(os::glob(top + "/absent", "*").empty());
}

TEST_CASE("os: a temporary folder is private, its own, and removed with all in it") {
  std::string path;
  {
    const os::temp_directory folder;
    path = folder.path();
    CHECK(os::is_absolute(path));
    CHECK(os::status_of(path).trusted);
    CHECK(os::temp_directory().path() != path);
    put(path + "/a/b/data");
    CHECK(os::make_private_directories(path + "/a/b") == 0);
    CHECK_FALSE(os::remove_file(path + "/a"));
  }
  CHECK_FALSE(os::status_of(path).exists);
}

TEST_CASE("os: only the temporary folders of ended processes are swept") {
  const os::temp_directory mine;
  const os::temp_directory in_use;
  const std::string abandoned = os::directory_of(mine.path()) + "/jitweld-run-" + os::unique_name();
  put(abandoned + "/input.ptx");
  os::temp_directory::remove_abandoned(os::directory_of(mine.path()));
  CHECK_FALSE(os::status_of(abandoned).exists);
  CHECK(os::status_of(in_use.path()).exists);
  CHECK(os::status_of(mine.path()).exists);
}

TEST_CASE("os: a folder that everyone may write to is not trusted") {
  const os::temp_directory folder;
  const std::string open = folder.path() + "/open";
  REQUIRE(os::make_private_directory(open) == 0);
#ifdef _WIN32
  int (*set_security)(const wchar_t*, os::win32::dword, void*) = os::win32::api().security("SetFileSecurityW");
  constexpr os::win32::dword rules_only = 0x4;
  void* everyone = nullptr;
  REQUIRE(os::win32::api().parse_security(L"D:P(A;OICI;FA;;;WD)", 1, &everyone, nullptr) != 0);
  REQUIRE(set_security(os::win32::native_path(open).c_str(), rules_only, everyone) != 0);
#else
  REQUIRE(::chmod(open.c_str(), 0777) == 0);
#endif
  CHECK(os::status_of(open).exists);
  CHECK_FALSE(os::status_of(open).trusted);
}

#ifndef _WIN32
TEST_CASE("os: removing a temporary folder follows no link") {
  const os::temp_directory outside;
  put(outside.path() + "/kept");
  {
    const os::temp_directory folder;
    REQUIRE(::symlink(outside.path().c_str(), (folder.path() + "/link").c_str()) == 0);
  }
  CHECK(listed(outside.path()) == names{"kept"});
}
#endif

}  // namespace os_file_test
