// A linker's policies with their types erased, so that the passes and the engine are plain code.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/api/abilities.hpp"
#include "jitweld/api/core/result.hpp"
#include "jitweld/api/job.hpp"
#include "jitweld/api/planner.hpp"
#include "jitweld/detail/passes/ptx_cutting.hpp"

JITWELD_BEGIN
namespace detail {

struct backend_output {
  link_output output;
  std::vector<std::string> notes = {};  // for the plan
  bool took_shortcut = false;           // so a plainer ptx_cutting could give another result
};

// Its members are those of the backend contract, which docs/policies.md describes.
class erased_backend {
 public:
  erased_backend(std::string_view backend_name, kind_set taken) : name(backend_name), kinds(taken) {}
  virtual ~erased_backend() = default;

  virtual verdict serve(const environment& env, const needs& link) const = 0;
  virtual result<backend_output> link(const link_job& job, ptx_cutting cutting) const = 0;
  virtual std::vector<std::string> describe(const link_job& /*job*/, ptx_cutting /*cutting*/) const { return {}; }
  virtual bool cuts_ptx() const { return false; }
  virtual bool can(ability /*wanted*/) const { return false; }
  virtual void detect(const toolchain& /*tools*/, environment& /*env*/) const {}
  virtual std::string identity(const linker_config& /*config*/) const { return {}; }

  const std::string_view name;
  const kind_set kinds;
};
using backend_ptr = std::shared_ptr<const erased_backend>;

// Defined in optional_passes.hpp.
struct source_passes;
struct ltoir_passes;
struct group_passes;

// Immutable once built.
struct erased_linker {
  linker_config config;
  kind_set kinds;
  std::function<result<environment>(const detector&)> probe;
  bool is_fixed = false;  // the probe chose the backend at compile time
  bool probe_takes_partial_view = false;
  std::vector<backend_ptr> backends;  // in the order in which they are asked
  // Each is null if the policies never need it, which keeps its code out of the program.
  const source_passes* sources = nullptr;
  const ltoir_passes* ltoir = nullptr;
  const group_passes* groups = nullptr;
};

}  // namespace detail
JITWELD_END
