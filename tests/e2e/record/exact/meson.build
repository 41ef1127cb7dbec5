if not has_exact
  subdir_done()
endif

# A sanitizer would add to the counts, so these have none even where mmrec does.
unsanitized = {
  'c_args': '-fno-sanitize=all',
  'include_directories': include_directories('../../programs'),
  'link_args': '-fno-sanitize=all',
  'override_options': ['b_sanitize=none', 'optimization=2'],
}
lazily_bound = unsanitized + {'link_args': ['-fno-sanitize=all', '-Wl,-z,lazy']}
guest_needs = [threads, cc.find_library('dl', required: false)]

shared_module('loaded', 'library.c', name_prefix: '', kwargs: unsanitized)
executable('calls', 'calls.c', dependencies: guest_needs, kwargs: unsanitized,
  link_with: shared_library('linked', 'library.c', kwargs: unsanitized),
)
shared_module('unbound', 'unbound.c', name_prefix: '', kwargs: lazily_bound)
executable('plain', 'plain.c', dependencies: guest_needs, kwargs: lazily_bound)
executable('system', 'system.c', dependencies: guest_needs, kwargs: unsanitized)
executable('blocking', 'blocking.c', dependencies: guest_needs, kwargs: unsanitized)
executable('paging', 'paging.c', dependencies: guest_needs, kwargs: unsanitized)
executable('asking', 'asking.c', dependencies: guest_needs, kwargs: unsanitized)
executable('sequences', 'sequences.c', dependencies: guest_needs, kwargs: unsanitized)
executable('tree', 'tree.c', dependencies: guest_needs,
  kwargs: unsanitized + {'c_args': ['-fno-sanitize=all', '-g']},
)
executable('unchanged', 'unchanged.c', dependencies: [guest_needs, cc.find_library('m')],
  kwargs: unsanitized,
)
executable('stepper', 'stepper.c', kwargs: unsanitized)
executable('steps', 'steps.S', pie: false,
  kwargs: unsanitized + {'link_args': ['-fno-sanitize=all', '-nostdlib', '-static']},
)
executable('scoped', 'scoped.c', dependencies: [mmrec_dep, threads],
  include_directories: '../../programs',
  override_options: 'optimization=2',
)
