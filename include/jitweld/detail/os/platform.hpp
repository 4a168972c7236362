// The platform's primitives. Each folder defines the same names.
#pragma once

#include "jitweld/detail/os/demangle.hpp"

#ifdef _WIN32
#include "jitweld/detail/os/windows/file.hpp"
#include "jitweld/detail/os/windows/file_lock.hpp"
#include "jitweld/detail/os/windows/folder.hpp"
#include "jitweld/detail/os/windows/library.hpp"
#include "jitweld/detail/os/windows/process.hpp"
#include "jitweld/detail/os/windows/system.hpp"
#include "jitweld/detail/os/windows/thread.hpp"
#include "jitweld/detail/os/windows/worker_process.hpp"
#else
#include "jitweld/detail/os/posix/file.hpp"
#include "jitweld/detail/os/posix/file_lock.hpp"
#include "jitweld/detail/os/posix/folder.hpp"
#include "jitweld/detail/os/posix/library.hpp"
#include "jitweld/detail/os/posix/process.hpp"
#include "jitweld/detail/os/posix/system.hpp"
#include "jitweld/detail/os/posix/thread.hpp"
#include "jitweld/detail/os/posix/worker_process.hpp"
#endif
