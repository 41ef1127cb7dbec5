subdir('analyzers/costs')
subdir('analyzers/export')
subdir('analyzers/gate')
subdir('decoder/perf')
subdir('decoder/symbols')
subdir('mmprof/limits')
subdir('programs')
subdir('record/exact')

# The test_NAME.py files of each folder. A test is in the suite of its top folder. It is called NAME
# there, and SUBFOLDER.NAME below.
e2e_tests = {
  'analyzers': [
    'annotate', 'callgraph', 'escaping', 'flamegraph', 'leaks', 'library', 'locations', 'scale',
    'totals', 'viewers',
  ],
  'analyzers/compare': ['aggregate', 'diff', 'flame_diff', 'scale'],
  'analyzers/costs': [
    'choice', 'function_verbs', 'functions', 'limits', 'sample_verbs', 'sampled', 'sampled_runs',
    'waiting',
  ],
  'analyzers/edit': ['edit', 'merge'],
  'analyzers/export': ['chrome', 'exports', 'firefox', 'machines', 'page', 'samples', 'viewers'],
  'analyzers/gate': [
    'action', 'baseline', 'blame', 'command', 'counted', 'functions', 'limits', 'refusals',
    'reports',
  ],
  'analyzers/measureme': ['commands', 'corpus'],
  'analyzers/report': ['page', 'page_data', 'timeline', 'view'],
  'analyzers/summary': ['groups', 'summarize', 'sums'],
  'decoder': ['inputs', 'ranges'],
  'decoder/dlang': ['corpus', 'files', 'verbs'],
  'decoder/fields': ['corpus', 'dump', 'eventheader', 'info', 'tracefs'],
  'decoder/mm': ['ahead', 'corpus', 'damage', 'decoding', 'nesting', 'stored_stacks', 'sums'],
  'decoder/perf': ['container', 'live', 'markers', 'processes'],
  'decoder/symbols': [
    'binaries', 'engines', 'identity', 'kernel', 'lines', 'live', 'running', 'side_files', 'spaces',
    'unwinding',
  ],
  'mmprof': ['options', 'output', 'terminal'],
  'mmprof/limits': ['cuts', 'failed_writes', 'growth', 'properties', 'refusals'],
  'record': ['arm64_sampling', 'command', 'folder', 'kernels', 'killed_runs', 'service', 'tags'],
  'record/ended': ['folding'],
  'record/exact': ['counts', 'functions', 'pins', 'processes', 'scopes', 'stacks', 'system',
    'toolchains', 'translation'],
  'record/hooks': ['choosing', 'flow', 'long_runs', 'neighbours'],
  'record/missing': ['children'],
  'record/probes': [
    'choosing', 'compilers', 'flow', 'following', 'long_runs', 'machines', 'measuring', 'phases',
    'values',
  ],
  'record/sampler': ['builds', 'costs', 'counter', 'long_runs', 'peers', 'scopes', 'sessions', 'stacks', 'waits'],
  'record/timers': ['gaps', 'harm', 'samples'],
  'recorder': [
    'arm64', 'budget', 'clock', 'counters', 'cross_builds', 'deaths', 'examples', 'faults',
    'flight_recorder', 'handles', 'hosts', 'kills', 'periods',
    'io', 'macros', 'moments', 'signals', 'stacks', 'stored', 'threads', 'trees',
    'tsc_ban',
  ],
  'scenarios': ['exact', 'hooks', 'probes', 'samplers', 'scopes'],
  'shipping': [
    'completion', 'docs', 'installed', 'interface', 'layout', 'man_pages', 'releases', 'rust',
    'subproject',
  ],
}

# The tests that are in a further suite. `./dev check` runs `quick`, the Debian package's build runs
# `reader`, and ThreadSanitizer runs `recorder` and `threaded`.
further_suites = {
  'quick': [
    'callgraph', 'command', 'compare.diff', 'costs.functions', 'costs.sampled', 'dlang.verbs',
    'edit.edit', 'escaping', 'exact', 'examples', 'export.exports', 'fields.dump', 'gate.baseline',
    'inputs', 'interface', 'layout', 'library', 'locations', 'macros', 'man_pages',
    'measureme.commands', 'mm.ahead', 'mm.decoding', 'mm.nesting', 'options', 'perf.container',
    'probes.values', 'report.page_data', 'scopes', 'stored', 'summary.summarize',
    'symbols.binaries', 'symbols.engines', 'symbols.unwinding', 'timers.samples', 'totals',
  ],
  'reader': [
    'escaping', 'export.exports', 'flamegraph', 'inputs', 'leaks', 'library', 'mm.ahead',
    'mm.corpus', 'mm.damage', 'mm.decoding', 'mm.nesting', 'options', 'output', 'scale',
    'summary.summarize',
  ],
  'recorder': ['arm64_sampling', 'command', 'service'],
  'threaded': ['mm.ahead', 'report.page_data', 'totals'],
}

# These take longest. They start first, so that no core idles while the last test runs.
slowest = ['deaths', 'docs', 'limits.cuts', 'limits.growth', 'probes', 'rust', 'service',
           'timers.harm']

e2e_names = []
foreach folder, modules : e2e_tests
  parts = folder.split('/')
  foreach module : modules
    name = parts.length() == 1 ? module : parts[1] + '.' + module
    assert(name not in e2e_names, 'two tests are called ' + name)
    e2e_names += name

    suites = [parts[0]]
    foreach suite, members : further_suites
      suites += name in members ? [suite] : []
    endforeach
    test(name, python,
      args: ['-B', files('run.py'), '.'.join(parts + ['test_' + module])],
      env: {
        'MMPROF_BUILD': meson.project_build_root(),
        'MMPROF_SANITIZE': get_option('b_sanitize'),
      },
      suite: suites,
      priority: name in slowest ? 1 : 0,
      protocol: 'tap',
      timeout: 600,
    )
  endforeach
endforeach

foreach suite, members : further_suites + {'slowest': slowest}
  foreach name : members
    assert(name in e2e_names, 'the suite @0@ lists @1@, which is no test'.format(suite, name))
  endforeach
endforeach
