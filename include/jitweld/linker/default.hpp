// The default linker.
#pragma once

#include "jitweld/backend/driver.hpp"
#include "jitweld/backend/nvjitlink.hpp"
#include "jitweld/backend/nvlink.hpp"
#include "jitweld/backend/ptxas.hpp"
#include "jitweld/backend/staged.hpp"
#include "jitweld/backend/staged_when_faster.hpp"
#include "jitweld/backend/whole_program.hpp"
#include "jitweld/code/cuda_source.hpp"
#include "jitweld/code/ltoir.hpp"
#include "jitweld/policy/basic_linker.hpp"
#include "jitweld/probe/env.hpp"
#include "jitweld/probe/system.hpp"

JITWELD_BEGIN

using default_backend = first_of<staged_when_faster, nvjitlink_backend, staged<ptxas_compiler, nvlink_backend>,
                                 whole_program<ptxas_compiler>, driver_backend>;

using linker = basic_linker<linkable_code, env_probe<system_probe>, default_backend>;

JITWELD_END
