// Putting a verdict into words.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "jitweld/api/core/error.hpp"
#include "jitweld/api/planner.hpp"
#include "jitweld/detail/cuda/bindings/driver_api.hpp"

JITWELD_BEGIN
namespace detail {

// The inputs behind the extremes of a `needs`.
struct limiting_inputs {
  std::string ptx = "an input";
  std::string cubin = "an input";
  std::string newest_ltoir = "an input";
  std::string oldest_ltoir = "an input";
  std::string packed = "an input";
  std::optional<ptx_isa> ptx_limit;  // of a tool that is newer than the tables, by its own word
};

inline std::string tool_text(tool who, cuda_version version) {
  return who == tool::driver ? cat({"the driver (CUDA ", version, ")"}) : cat({to_string(who), " ", version});
}

inline error arch_refusal(const std::string& who, cuda_version version, arch target) {
  const release_range known = releases_for(target);
  std::string remedy = "Check the name of the target, or use a newer toolkit.";
  if (version > known.last) {
    remedy = cat({"The last release with it is CUDA ", known.last, "; use that toolkit."});
  } else if (known.first != never) {
    remedy = cat({"It needs CUDA ", known.first, " or newer."});
  }
  if (target.number == 101 || target.number == 110) remedy += " sm_101 of CUDA 12 is called sm_110 in CUDA 13.";
  return fail(error_kind::unsupported_arch, {who, " does not know ", target, ". ", remedy});
}

// `looked_for` is the toolchain's account of a missing tool.
inline error refusal_error(const verdict& answer, const environment& env, const needs& link,
                           const limiting_inputs& inputs, const std::string& looked_for) {
  const std::string who = tool_text(answer.who, answer.version);
  const std::string newer = answer.who == tool::driver ? "Link with nvJitLink from the newer toolkit, update the driver"
                                                       : "Link with the newer toolkit";
  const auto too_new = [&](const std::string& input, std::string_view what, const std::string& made_by) {
    return fail(error_kind::input_too_new, {input, " is ", what, " from CUDA ", made_by, ", which is newer than ", who,
                                            ". ", newer, ", or rebuild it with CUDA ", answer.version, "."});
  };
  switch (answer.why) {
    case reason::tool_missing:
      return {error_kind::tool_missing, looked_for};
    case reason::no_context:
      return fail(error_kind::no_context,
                  {"the driver links only in a CUDA context, and none is current on this thread. ", make_a_context,
                   ", or install nvJitLink."});
    case reason::kind_refused:
      if (answer.note == "fatbin" && link.kinds.has(code_kind::ltoir)) {
        return fail(error_kind::bad_input,
                    {inputs.packed,
                     " holds code that only the vendor can take out of its fatbin, and this backend does not list that "
                     "kind. Add fatbin to its kinds, or give bare LTO-IR."});
      }
      if (answer.note == "fatbin") {
        return fail(error_kind::tool_missing, {inputs.packed, " is compressed, and ", who,
                                               " needs it unpacked. Install the system's libzstd and liblz4."});
      }
      if (answer.note == "ltoir") {
        return fail(error_kind::bad_input,
                    {inputs.newest_ltoir, " is LTO-IR, which ", who, " cannot link. Use nvJitLink, or give PTX."});
      }
      return fail(error_kind::bad_input, {answer.note == "ptx" ? inputs.ptx : inputs.cubin, " is ", answer.note,
                                          " code, which ", who, " does not take. Use nvJitLink or a staged backend."});
    case reason::option_refused:
      if (answer.note == "codegen") {
        return fail(
            error_kind::bad_option,
            {"the route through ", who, " does not make ", to_string(link.codegen.value_or(codegen_mode::automatic)),
             " code. Leave the option codegen out, or use a staged backend of ptxas or nvPTXCompiler."});
      }
      return fail(error_kind::bad_option, {who, " cannot honour the option ", answer.note,
                                           ". Leave it out, or link with nvJitLink 12.4 or newer."});
    case reason::several_inputs:
      return fail(error_kind::bad_input, {who, " compiles one self-contained PTX, and this link has ", link.inputs,
                                          " inputs. Use a backend that links, such as staged<>."});
    case reason::compiler_newer_than_linker:
      return fail(error_kind::input_too_new,
                  {"the cubins of ", answer.note, " would be newer than ", who, ", which must link them. ", newer,
                   ", or use whole_program<> for a single PTX."});
    case reason::arch_unknown:
      return arch_refusal(who, answer.version, link.target.value_or(arch{}));
    case reason::ptx_too_new: {
      const auto release = first_release_with(link.newest_ptx);
      return fail(error_kind::input_too_new,
                  {inputs.ptx, " is PTX ISA ", link.newest_ptx, release ? cat({" (CUDA ", *release, ")"}) : "",
                   ", but ", who, " takes up to ", inputs.ptx_limit.value_or(newest_isa_of(answer.version)), ". ",
                   newer, ", or try the option lower_ptx (--lower-ptx)."});
    }
    case reason::cubin_too_new:
      return too_new(inputs.cubin, "a cubin", to_string(link.newest_cubin));
    case reason::ltoir_too_new:
      // Several releases write the same header.
      return too_new(inputs.newest_ltoir, "LTO-IR", cat({link.newest_ltoir, " or later"}));
    case reason::ltoir_too_old:
    case reason::ltoir_of_older_major:
      return fail(error_kind::bad_input,
                  {inputs.oldest_ltoir, " is LTO-IR from CUDA ", major_of(link.oldest_ltoir), ", and ", who,
                   " is sure to read only that of its own major version. Rebuild it with CUDA ", answer.version, "."});
    case reason::driver_too_old:
      return fail(error_kind::driver_too_old,
                  {who, " makes code that ", tool_text(tool::driver, env.driver.value_or(cuda_version{})),
                   " cannot load: minor version compatibility holds within one major version. Update the driver, or "
                   "use a CUDA ",
                   major_of(env.driver.value_or(cuda_version{})), " toolkit."});
    case reason::too_small:
      return {error_kind::bad_option, "there is too little PTX to gain from compiling in parallel"};
    default:
      return {error_kind::bad_option, std::string(answer.note)};
  }
}

}  // namespace detail

JITWELD_END
