# Writes profiles for the commands. None of it is part of libmmrec.
builder_core = static_library('mmrec_builder', 'builder.c',
  c_args: strict_warnings,
  dependencies: [glib, recorder_core_dep],
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
builder_dep = declare_dependency(dependencies: [glib, recorder_core_dep], link_with: builder_core)
