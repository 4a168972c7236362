// jitweld cache
#include "src/cli/commands.hpp"
#include "src/cli/report.hpp"

namespace cli {

exit_status run_cache(const arguments& given) {
  const jw::cache cache = make_config(given).cache;
  const jw::result<void> done = given.what == command::cache_clear   ? cache.clear()
                                : given.what == command::cache_prune ? cache.prune(given.max_cache_bytes)
                                                                     : jw::result<void>();
  if (!done) return report_failure(given, done.error());
  const std::string folder = cache.directory();
  const std::size_t entries = folder.empty() ? 0 : jw::detail::cache_files_in(folder).size();
  const jw::cache_counters now = cache.counters();
  const auto server =
      cache.enabled() && given.what == command::cache_stats ? programs::server_of_process().report() : std::nullopt;
  if (given.json) {
    print(line_of({{"ok", true},
                   {"directory", folder},
                   {"entries", entries},
                   {"bytes", now.disk_bytes},
                   {"precompiled_bytes", now.precompiled_bytes},
                   {"removed", now.disk_evictions},
                   {"unused_folders", cache.unused_folders()},
                   {"store", server_json(server)}}));
    return exit_status::success;
  }
  using jw::detail::cat;
  if (given.what != command::cache_stats) print(cat({"removed ", now.disk_evictions, " entries\n"}));
  print(folder.empty() ? "the cache is off\n" : cat({folder, ": ", entries, " entries, ", now.disk_bytes, " bytes\n"}));
  if (now.precompiled_bytes != 0) print(cat({"precompiled headers: ", now.precompiled_bytes, " bytes\n"}));
  for (const std::string& fault : cache.unused_folders()) print(fault + "\n");
  print(server_text(server));
  return exit_status::success;
}

}  // namespace cli
