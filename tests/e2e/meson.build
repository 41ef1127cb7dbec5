subdir('programs')

# The test_NAME.py files of each suite.
e2e_tests = {
  'recorder': [
    'arm64',
    'arm64_sampling',
    'clock',
    'command',
    'counters',
    'cross_builds',
    'deaths',
    'examples',
    'faults',
    'folder',
    'handles',
    'hosts',
    'io',
    'macros',
    'moments',
    'service',
    'signals',
    'stacks',
    'stored',
    'threads',
    'trees',
    'tsc_ban',
  ],

  'reader': [
    'ahead',
    'browser',
    'corpus',
    'damage',
    'decoding',
    'escaping',
    'exports',
    'inputs',
    'leaks',
    'library',
    'nesting',
    'options',
    'output',
    'scale',
    'summarize',
  ],
}

# These add suites of their own.
subdir('compare')
subdir('costs')
subdir('exact')
subdir('fields')
subdir('firefox')
subdir('hooks')
subdir('limits')
subdir('missing')
subdir('perf')
subdir('probes')
subdir('report')
subdir('sampler')
subdir('shipping')
subdir('symbols')
subdir('timers')
subdir('views')

foreach suite, names : e2e_tests
  foreach name : names
    test(name, python,
      args: ['-B', files('run.py'), (suite in ['recorder', 'reader'] ? '' : suite + '.') + 'test_' + name],
      env: {
        'MMPROF_BUILD': meson.project_build_root(),
        'MMPROF_SANITIZE': get_option('b_sanitize'),
      },
      suite: [suite] + (name in ['ahead', 'totals'] ? ['threaded'] : []),
      protocol: 'tap',
      timeout: 300,
    )
  endforeach
endforeach
