// The folder that the proxy of `jitweld run` is loaded from. Linux only.
#pragma once

#include <string>

#include "src/cli/arguments.hpp"

namespace cli {

// Makes a folder of links to the proxy and to `driver`, unless it is there, and returns the path for LD_PRELOAD. The
// folder stays: child processes and services need it long after the launcher has gone. Launchers may race.
jw::result<std::string> prepare_proxy(const std::string& driver);

}  // namespace cli
