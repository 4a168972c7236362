// What a host and its worker say to each other. Each message follows its length.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "jitweld/api/core/environment.hpp"
#include "jitweld/detail/cuda/calls/tool_call.hpp"
#include "jitweld/detail/os/types.hpp"
#include "jitweld/detail/store/encoding.hpp"

JITWELD_BEGIN
namespace detail {

// A worker's first message. Raise the number with any change to this file.
inline constexpr std::string_view worker_greeting = "jitweld worker, protocol 3";
inline constexpr std::string_view worker_flag = "--jitweld-worker";
inline constexpr std::uint64_t most_message_bytes = std::uint64_t{8} << 30;

template <class Channel>
os::transfer send_message(Channel& to, std::string_view message, const os::wait_limit& limit) {
  const os::transfer sent = to.send(encoder().number(message.size()).take(), limit);
  return sent == os::transfer::done ? to.send(message, limit) : sent;
}

// The message grows as it comes, so that a wrong length takes no memory.
template <class Channel>
os::transfer receive_message(Channel& from, std::string& message, const os::wait_limit& limit) {
  char length[8] = {};
  os::transfer state = from.receive(length, sizeof length, limit);
  const std::uint64_t size = u64_at({length, sizeof length}, 0);
  if (state == os::transfer::done && size > most_message_bytes) return os::transfer::closed;
  for (message.clear(); state == os::transfer::done && message.size() < size;) {
    const std::size_t start = message.size();
    message.resize(std::min<std::uint64_t>(size, 2 * start + 65536));
    state = from.receive(&message[start], message.size() - start, limit);
  }
  return state;
}

// The library that the host has found. A worker uses that very file, or refuses.
struct worker_library {
  tool which = tool::nvrtc;
  cuda_version version{};
  std::string path;
  std::string stamp;
};

struct worker_request {
  worker_library library;
  std::string working_directory;
  tool_call call;
};

struct worker_reply {
  std::string refusal;  // why it could not make the call
  tool_result made = {};
};

inline std::string encoded(const worker_request& request) {
  const worker_library& library = request.library;
  const tool_call& call = request.call;
  encoder out;
  out.choice(library.which)
      .choice(library.version)
      .text(library.path)
      .text(library.stamp)
      .text(request.working_directory);
  out.texts(call.flags).choice(call.output).texts(call.name_expressions);
  out.text(call.precompile.key)
      .text(call.precompile.folder)
      .number(call.precompile.lines)
      .flag(call.precompile.at_once);
  out.flag(call.lists_headers).text(call.stored_header.path).flag(call.stored_header.makes);
  out.number(call.inputs.size());
  for (const tool_input& input : call.inputs) out.text(input.name).choice(input.kind).text(input.content.view());
  return out.take();
}

inline std::optional<worker_request> decode_request(const bytes& message) {
  decoder in(message);
  worker_request request{{in.choice(tool::nvrtc), in.choice(cuda(99, 99)), in.text(), in.text()},
                         in.text(),
                         {in.texts(),
                          {},
                          in.choice(code_kind::ltoir),
                          in.texts(),
                          {in.text(), in.text(), in.small(), in.flag()},
                          in.flag(),
                          {in.text(), in.flag()}}};
  for (std::size_t left = in.count(); left != 0 && in.ok(); --left)
    request.call.inputs.push_back({in.text(), in.choice(code_kind::ltoir), in.text()});
  if (!in.finished() || request.call.inputs.empty()) return std::nullopt;
  return request;
}

inline std::string encoded(const worker_reply& reply) {
  const tool_result& made = reply.made;
  encoder out;
  out.text(reply.refusal).number(static_cast<unsigned>(made.status)).choice(made.last_step).number(made.last_input);
  out.text(made.code.view()).flag(made.has_tile_code).flag(made.used_precompiled_header).number(made.logs.size());
  for (const tool_log& log : made.logs) out.text(log.input).text(log.info).text(log.errors);
  encode(out, made.names);
  out.flag(made.spoils_tracing).text(made.nvrtc_address).flag(made.headers.has_value());
  if (made.headers) out.texts(*made.headers);
  return out.take();
}

// A worker whose memory the vendor has damaged may say anything. `inputs` counts those of the call.
inline std::optional<worker_reply> decode_reply(const bytes& message, std::size_t inputs) {
  decoder in(message);
  worker_reply reply{in.text()};
  tool_result& made = reply.made;
  made.status = static_cast<int>(in.small());
  made.last_step = in.choice(tool_step::end);
  made.last_input = in.number(inputs - 1);
  made.code = in.text();
  made.has_tile_code = in.flag();
  made.used_precompiled_header = in.flag();
  for (std::size_t left = in.count(); left != 0 && in.ok(); --left)
    made.logs.push_back({in.text(), in.text(), in.text()});
  made.names = decode_names(in);
  made.spoils_tracing = in.flag();
  made.nvrtc_address = in.text();
  in.require(made.nvrtc_address.find_first_not_of("0123456789abcdef") == npos);
  if (in.flag()) made.headers = in.texts();
  if (!in.finished()) return std::nullopt;
  return reply;
}

}  // namespace detail

JITWELD_END
