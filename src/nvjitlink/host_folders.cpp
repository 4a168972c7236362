#include "src/nvjitlink/host_folders.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

#include <cerrno>
#include <filesystem>
#include <jitweld/detail/os/path.hpp>

namespace drop_in {
namespace {

namespace text = jitweld::detail;
namespace os = jitweld::detail::os;

bool needs_library(const dl_phdr_info& object, const std::string& library_name) {
  // NOLINTBEGIN(performance-no-int-to-ptr): the loader gives addresses as integers
  const ElfW(Dyn)* dynamic = nullptr;
  for (int i = 0; i < object.dlpi_phnum; ++i) {
    if (object.dlpi_phdr[i].p_type == PT_DYNAMIC)
      dynamic = reinterpret_cast<const ElfW(Dyn)*>(object.dlpi_addr + object.dlpi_phdr[i].p_vaddr);
  }
  ElfW(Addr) names = 0;
  std::vector<ElfW(Addr)> needed;
  for (; dynamic != nullptr && dynamic->d_tag != DT_NULL; ++dynamic) {
    if (dynamic->d_tag == DT_STRTAB) names = dynamic->d_un.d_ptr;
    if (dynamic->d_tag == DT_NEEDED) needed.push_back(dynamic->d_un.d_val);
  }
  if (names < object.dlpi_addr) names += object.dlpi_addr;  // the loader relocates it only where it can write
  return text::any_of(needed, [&](ElfW(Addr) at) { return library_name == reinterpret_cast<const char*>(names + at); });
  // NOLINTEND(performance-no-int-to-ptr)
}

// The paths of the loaded objects that were linked against the library. The program's own is empty.
std::vector<std::string> objects_needing(const std::string& library_name) {
  struct search {
    const std::string& library_name;
    std::vector<std::string> paths;
  } found{library_name, {}};
  const auto visit = [](dl_phdr_info* object, std::size_t /*size*/, void* state) {
    search& so_far = *static_cast<search*>(state);
    text::add_if(so_far.paths, needs_library(*object, so_far.library_name), object->dlpi_name);
    return 0;
  };
  ::dl_iterate_phdr(visit, &found);
  return found.paths;
}

// Its run path, LD_LIBRARY_PATH and the system's folders, in the loader's order.
std::vector<std::string> loader_folders_of(const std::string& object) {
  void* const handle = ::dlopen(object.empty() ? nullptr : object.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  Dl_serinfo sizes{};
  if (handle == nullptr || ::dlinfo(handle, RTLD_DI_SERINFOSIZE, &sizes) != 0) return {};
  std::vector<Dl_serinfo> room(sizes.dls_size / sizeof sizes + 1, sizes);
  std::vector<std::string> folders;
  if (::dlinfo(handle, RTLD_DI_SERINFO, room.data()) == 0) {
    const Dl_serpath* const paths = room[0].dls_serpath;
    for (unsigned i = 0; i < sizes.dls_cnt; ++i)
      text::add_if(folders, os::is_absolute(paths[i].dls_name), paths[i].dls_name);
  }
  ::dlclose(handle);
  return folders;
}

// Python tells its environment by the path that it was started by, with no link followed. That is the first argument,
// or else what a shell found in PATH. It is taken at the start, before the working directory can change.
const std::string path_as_started = [] {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const char* const executed = reinterpret_cast<const char*>(::getauxval(AT_EXECFN));
  const bool has_folder = text::contains(program_invocation_name, "/");
  std::error_code ignored;
  return std::filesystem::absolute(has_folder || executed == nullptr ? program_invocation_name : executed, ignored)
      .lexically_normal()
      .string();
}();

// In the order of sys.path; none unless the program is Python. Python is not asked for that list, which takes its lock.
std::vector<std::string> python_packages() {
  const auto version = reinterpret_cast<const char* (*)()>(::dlsym(RTLD_DEFAULT, "Py_GetVersion"));
  if (version == nullptr) return {};
  const std::vector<std::string_view> numbers = text::split(version(), '.');
  const std::string packages = text::cat({"lib*/python", numbers.at(0), ".", numbers.at(1), "*/*-packages"});
  const std::string prefix = os::directory_of(os::directory_of(path_as_started));
  const bool is_virtual = os::status_of(prefix + "/pyvenv.cfg").exists;

  std::vector<std::string> folders;
  const std::string named = os::environment_variable("PYTHONPATH");
  for (const std::string_view folder : text::split(named, ':')) text::add_if(folders, os::is_absolute(folder), folder);
  if (!is_virtual) text::append(folders, os::glob(os::environment_variable("HOME") + "/.local", packages));
  for (const std::string& root : {prefix + "/local", prefix}) text::append(folders, os::glob(root, packages));
  return folders;
}

}  // namespace

std::vector<std::string> folders_of_host(const std::string& library_name) {
  std::vector<std::string> folders;
  for (const std::string& object : objects_needing(library_name)) text::append(folders, loader_folders_of(object));
  for (const std::string& packages : python_packages()) text::append(folders, os::glob(packages, "nvidia/*/lib"));
  text::append(folders, loader_folders_of({}));
  return folders;
}

}  // namespace drop_in
