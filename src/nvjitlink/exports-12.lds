libnvJitLink.so.12 {
  global: nvJitLink*; __nvJitLink*;
  local: *;
};
