# Unoptimised, so that every function keeps its frame.
sampled = {'include_directories': root_include, 'override_options': ['optimization=0']}
executable('busy', 'busy.c', dependencies: [mmrec_static_dep, libdl, threads], kwargs: sampled)
shared_module('first', 'busy_library.c', kwargs: sampled)
shared_module('second', 'busy_library.c',
  c_args: '-DSPINNER_NAME=in_other_library',
  kwargs: sampled,
)
