// A library of nothing but a name. Linking against it makes the proxy need that name; see run_settings.hpp.
