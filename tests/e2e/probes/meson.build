test('names', executable('test_names', 'test_names.c', dependencies: [cmocka, elf_dep]),
  suite: 'probes',
  protocol: 'tap',
  env: {'CMOCKA_MESSAGE_OUTPUT': 'TAP'},
)

e2e_tests += {
  'probes': ['choosing', 'compilers', 'flow', 'following', 'machines', 'measuring', 'values'],
}
