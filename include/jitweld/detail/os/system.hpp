// The process's surroundings and its files: the little that the public value types need of the platform.
#pragma once

#ifdef _WIN32
#include "jitweld/detail/os/windows/file.hpp"
#include "jitweld/detail/os/windows/system.hpp"
#else
#include "jitweld/detail/os/posix/file.hpp"
#include "jitweld/detail/os/posix/system.hpp"
#endif
