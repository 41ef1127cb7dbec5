# Each entry is a test program: its name, its suite, and what it links.
unit_tests = [
  ['clock_arithmetic', 'recorder', recorder_core_dep],
  ['extent', 'recorder', recorder_core_dep],
  ['options', 'recorder', recorder_core_dep],
]

foreach entry : unit_tests
  name = entry[0]
  test(name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: [cmocka, entry[2]]),
    suite: entry[1],
    protocol: 'tap',
    env: {'CMOCKA_MESSAGE_OUTPUT': 'TAP'},
    timeout: 120,
  )
endforeach
