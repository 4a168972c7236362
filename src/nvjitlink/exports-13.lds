libnvJitLink.so.13 {
  global: nvJitLink*; __nvJitLink*;
  local: *;
};
