{
  global: cuModuleLoad*; cuLibraryLoad*; cuLink*; cuGetProcAddress*;
  local: *;
};
