// The driver's linker, cuLink*.
#pragma once

#include <cstddef>

#include "jitweld/detail/cuda/search/driver.hpp"

JITWELD_BEGIN
namespace detail {

struct driver_link_api {
  enum : int { input_cubin = 0, input_ptx = 1, input_fatbin = 2 };
  enum : int {
    max_registers = 0,
    info_log = 3,
    info_log_size = 4,
    error_log = 5,
    error_log_size = 6,
    optimization_level = 7,
    target = 9,
    debug_info = 11,
    verbose = 12,
    line_info = 13,
  };
  enum : unsigned { target_a = 0x10000, target_f = 0x20000 };

  int (*create)(unsigned, int*, void**, CUlinkState_st**);
  compiler_function<CUlinkState_st*, int, void*, std::size_t, const char*, unsigned, int*, void**> add;
  compiler_function<CUlinkState_st*, void**, std::size_t*> complete;
  int (*destroy)(CUlinkState_st*);

  template <class Binder>
  void bind_with(Binder& bind) {
    bind(create, "cuLinkCreate_v2");
    bind(add, "cuLinkAddData_v2");
    bind(complete, "cuLinkComplete");
    bind(destroy, "cuLinkDestroy");
  }
};

}  // namespace detail

JITWELD_END
