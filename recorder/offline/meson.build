# Writes and completes profiles for the commands. None of it is part of libmmrec.
offline_library = static_library('mmrec_offline',
  'builder.c',
  'builder_stacks.c',
  'overlay.c',
  'relabel.c',
  'salvage.c',
  c_args: strict_warnings,
  dependencies: [glib, recorder_core_dep],
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
offline_dep = declare_dependency(
  dependencies: [glib, recorder_core_dep],
  link_with: offline_library,
)
