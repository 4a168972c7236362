// Declarations of the public types, for headers that only name them.
#pragma once

#include "jitweld/detail/base/config.hpp"

JITWELD_BEGIN

enum class cuda_version : int;
enum class ptx_isa : int;
enum class code_kind : unsigned char;
enum class codegen_mode : unsigned char;
enum class error_kind : unsigned char;

struct arch;
class bytes;
class error;
template <class T>
class result;

struct ptx;
struct cuda_source;
struct cubin;
struct fatbin;
struct object;
struct archive;
struct ltoir;
class code_library;

class header_bundle;
struct link_options;
struct linker_config;
class toolchain;
class cache;
class scheduler;
template <class Code, class Probe, class Backend>
class basic_linker;
class any_linker;

struct link_plan;
class compiled_source;
class linked_image;
class loaded_module;
class loaded_library;
class shared_module;
class loaded_kernel;
class kernel_cache;
template <class T>
class pending;

JITWELD_END
