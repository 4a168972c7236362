#include "src/cuda/links.hpp"

#include <jitweld/detail/os/per_process.hpp>
#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "src/cuda/compiler.hpp"
#include "src/cuda/guarded.hpp"

namespace proxy {
namespace {

// An input, with all that is needed to give it to the driver later. The program may free its own copy at once.
struct link_input {
  input_type type = input_type::ptx;
  std::string name;
  jw::bytes content;
  std::vector<code_unit> units;
  std::vector<jit_option> option_names;
  std::vector<void*> option_values;
};

// Unset if only the driver understands it.
std::optional<link_input> record_input(input_type type, const jw::bytes& content, const char* name,
                                       const jit_options& given) {
  const compile_options options = read_compile_options(given);
  std::optional<std::vector<code_unit>> units = read_link_input(type, content);
  if (!units || options.unknown_option || options.target) return std::nullopt;
  link_input input{type, name == nullptr ? "" : name, content, std::move(*units), {}, {}};
  for (code_unit& unit : input.units) unit.ptxas_flags = options.as_ptxas_flags();
  for (unsigned i = 0; i < given.count; ++i) {
    if (jit_outputs::is_output(given.names[i])) continue;
    input.option_names.push_back(given.names[i]);
    input.option_values.push_back(given.values[i]);
  }
  return input;
}

// Not thread-safe, as the driver's states are not.
class link_record {
 public:
  link_record(const programs::gpu_host& host, compile_options options, const jit_outputs& outputs)
      : host_(host), options_(std::move(options)), outputs_(outputs) {}

  // `pass_on` makes the program's own call.
  status add(CUlinkState_st* state, std::optional<link_input> input, const jit_options& given,
             jw::detail::function_ref<status()> pass_on) {
    std::list<link_input> added;
    const bool is_recorded = input && !is_left_to_driver_ && !image_ && or_nothing([&] {
                               added.push_back(std::move(*input));
                               return true;
                             });
    if (!is_recorded) {
      const status earlier = leave_to_driver(state);
      return earlier == status::success ? pass_on() : earlier;
    }
    if (!held_back_.empty() || or_nothing([&] { return may_take(added.front()); })) {
      held_back_.splice(held_back_.end(), added);
      jit_outputs(given).fill({}, {});
      return status::success;
    }
    const status passed = pass_on();
    if (passed == status::success) passed_on_.splice(passed_on_.end(), added);
    return passed;
  }

  status complete(CUlinkState_st* state, void** cubin, std::size_t* size) {
    if (!image_ && !held_back_.empty()) image_ = or_nothing([this] { return link(); });
    if (!image_ || is_left_to_driver_) {
      const status earlier = leave_to_driver(state);
      return earlier == status::success ? call_driver("cuLinkComplete", state, cubin, size) : earlier;
    }
    if (cubin != nullptr) *cubin = image_->data();
    if (size != nullptr) *size = image_->size();
    return status::success;
  }

 private:
  bool may_take(const link_input& input) const {
    const settings run = settings::from_environment();
    return jw::detail::any_of(input.units, [&](const code_unit& unit) { return may_be_taken(unit, host_, run); });
  }

  std::optional<std::string> link() const {
    const auto start = std::chrono::steady_clock::now();
    std::vector<code_unit> units;
    for (const std::list<link_input>* inputs : {&passed_on_, &held_back_}) {
      for (const link_input& input : *inputs) jw::detail::append(units, input.units);
    }
    const settings run = settings::from_environment();
    const std::optional<job> work = job_for(units, host_, options_, run);
    const std::optional<jw::linked_image> image = work ? compile(*work, "cuLinkComplete", run) : std::nullopt;
    if (!image) return std::nullopt;
    outputs_.fill({*image}, std::chrono::steady_clock::now() - start);
    return std::string(image->code().view());
  }

  // Under --lower-ptx, PTX that no toolkit has taken goes to the driver with its version lowered.
  std::optional<jw::bytes> lowered(const link_input& input) const {
    if (input.type != input_type::ptx || !settings::from_environment().lower_ptx) return std::nullopt;
    const jw::detail::entry& ptx = input.units[0].entries[0];
    if (!programs::is_too_new_for(host_.driver, programs::release_needed_by(ptx))) return std::nullopt;
    return lowered_for_driver({ptx, {}}, host_.driver);
  }

  // The program was told that the inputs which were held back are fine, so a failure of one ends the link for good.
  status leave_to_driver(CUlinkState_st* state) {
    is_left_to_driver_ = true;
    while (!held_back_.empty() && late_failure_ == status::success) {
      link_input& input = held_back_.front();
      input.content = or_nothing([&] { return lowered(input); }).value_or(input.content);
      const bool lacks_nul = input.type == input_type::ptx && !jw::detail::contains(input.content.view(), {"\0", 1});
      late_failure_ = call_driver("cuLinkAddData_v2", state, input.type, input.content.data(),
                                  input.content.size() + (lacks_nul ? 1 : 0), input.name.c_str(),
                                  static_cast<unsigned>(input.option_names.size()), input.option_names.data(),
                                  input.option_values.data());
      passed_on_.splice(passed_on_.end(), held_back_, held_back_.begin());
    }
    held_back_.clear();
    return late_failure_;
  }

  programs::gpu_host host_;
  compile_options options_;
  jit_outputs outputs_;
  std::list<link_input> passed_on_;
  std::list<link_input> held_back_;
  bool is_left_to_driver_ = false;
  status late_failure_ = status::success;
  std::optional<std::string> image_;  // the program reads it until it destroys the state
};

// Thread-safe.
class link_records {
 public:
  explicit link_records(link_records* /*before_fork*/) {}

  // It is never destroyed, as the program may link to the very end.
  static link_records& of_process() {
    static const auto& current = *new jw::detail::per_process<link_records>;
    return current.get();
  }

  // Null removes the record.
  void set(CUlinkState_st* state, std::shared_ptr<link_record> record) {
    const std::lock_guard<std::mutex> lock(mutex_);
    records_.erase(state);
    if (record) records_.emplace(state, std::move(record));
  }

  std::shared_ptr<link_record> find(CUlinkState_st* state) {
    const std::lock_guard<std::mutex> lock(mutex_);
    const auto found = records_.find(state);
    return found == records_.end() ? nullptr : found->second;
  }

 private:
  std::mutex mutex_;
  std::map<CUlinkState_st*, std::shared_ptr<link_record>> records_;
};

// Null for a link that is wholly the driver's.
std::shared_ptr<link_record> record_of(CUlinkState_st* state) {
  return or_nothing([state] { return link_records::of_process().find(state); });
}

void set_record(CUlinkState_st* state, const std::shared_ptr<link_record>& record) {
  or_nothing([&] {
    link_records::of_process().set(state, record);
    return true;
  });
}

std::shared_ptr<link_record> new_record(const jit_options& given) {
  compile_options options = read_compile_options(given);
  const std::optional<jw::cuda_version> driver = driver_release();
  const std::optional<jw::arch> device = options.target ? jw::sm(options.target->number) : device_of_context();
  if (!driver || !device || options.unknown_option) return nullptr;
  return std::make_shared<link_record>(programs::gpu_host{*driver, *device}, std::move(options), jit_outputs(given));
}

}  // namespace

status create_link(link_call call, const jit_options& options, CUlinkState_st** state) {
  const std::shared_ptr<link_record> record = or_nothing([&] { return new_record(options); });
  const status created = call_driver(call.function, options.count, options.names, options.values, state);
  if (created == status::success) set_record(*state, record);
  return created;
}

status add_data(link_call call, CUlinkState_st* state, input_type type, void* data, std::size_t size, const char* name,
                const jit_options& options) {
  const auto pass_on = [&] {
    return call_driver(call.function, state, type, data, size, name, options.count, options.names, options.values);
  };
  const std::shared_ptr<link_record> record = record_of(state);
  if (!record) return pass_on();
  const auto read = [&] {
    return data == nullptr ? std::nullopt : record_input(type, jw::bytes(data, size), name, options);
  };
  return record->add(state, or_nothing(read), options, pass_on);
}

status add_file(link_call call, CUlinkState_st* state, input_type type, const char* path, const jit_options& options) {
  const auto pass_on = [&] {
    return call_driver(call.function, state, type, path, options.count, options.names, options.values);
  };
  const std::shared_ptr<link_record> record = record_of(state);
  if (!record) return pass_on();
  const auto read = [&] {
    const std::optional<jw::bytes> content = read_regular_file(path);
    return content ? record_input(type, *content, path, options) : std::nullopt;
  };
  return record->add(state, or_nothing(read), options, pass_on);
}

status complete_link(CUlinkState_st* state, void** cubin, std::size_t* size) {
  const std::shared_ptr<link_record> record = record_of(state);
  return record ? record->complete(state, cubin, size) : call_driver("cuLinkComplete", state, cubin, size);
}

// The record goes first, since the driver may give the same address to another thread's new state.
status destroy_link(CUlinkState_st* state) {
  const std::shared_ptr<link_record> kept_while_driver_reads = record_of(state);
  set_record(state, nullptr);
  return call_driver("cuLinkDestroy", state);
}

}  // namespace proxy
