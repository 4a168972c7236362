// A linker's policies with their types erased, so that the engine is plain code.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/code/compiled_source.hpp"
#include "jitweld/link/contracts.hpp"
#include "jitweld/vendor/driver.hpp"

JITWELD_BEGIN
namespace detail {

class route {
 public:
  route(std::string_view called, kind_set takes) : name(called), kinds(takes) {}
  virtual ~route() = default;

  virtual verdict serve(const environment& env, const needs& link) const = 0;
  virtual void detect(const toolchain& tools, environment& env) const = 0;
  virtual std::string identity(const linker_config& config) const = 0;
  virtual std::vector<std::string> describe(const link_job& job) const = 0;
  virtual result<link_output> link(const link_job& job) const = 0;

  environment installed(const toolchain& tools) const {
    environment env;
    env.driver = find_driver(tools).version;
    detect(tools, env);
    return env;
  }

  const std::string_view name;
  const kind_set kinds;
};

template <class Backend>
class route_to final : public route {
 public:
  explicit route_to(Backend backend) : route(Backend::name, Backend::kinds), backend_(std::move(backend)) {}

  verdict serve(const environment& env, const needs& link) const override { return Backend::serve(env, link); }
  void detect(const toolchain& tools, environment& env) const override { detect_with(backend_, tools, env); }
  std::string identity(const linker_config& config) const override { return identity_of(backend_, config); }
  std::vector<std::string> describe(const link_job& job) const override { return notes_of(backend_, job); }
  result<link_output> link(const link_job& job) const override { return backend_.link(job); }

 private:
  Backend backend_;
};

struct source_request {
  const linker_config& config;
  const link_options& options;
  const input& source;
  const std::string& name;
  arch target;
  code_kind output;
};

// Immutable once built.
struct pipeline {
  linker_config config;
  kind_set kinds;
  std::function<result<environment>(const detector&)> probe;
  bool is_fixed = false;
  vector<shared<const route>> routes;
  result<source_product> (*compile_source)(const source_request&) = nullptr;  // null without cuda_source
};

}  // namespace detail

JITWELD_END
