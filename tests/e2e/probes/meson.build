test('names', executable('test_names', 'test_names.c', dependencies: [cmocka, decoder_dep],
                         c_args: '-DHAS_LLVM_DEMANGLER=@0@'.format(has_llvm_demangler.to_int())),
  suite: 'probes',
  protocol: 'tap',
  env: {'CMOCKA_MESSAGE_OUTPUT': 'TAP'},
)

e2e_tests += {
  'probes': ['choosing', 'compilers', 'flow', 'following', 'machines', 'measuring', 'values'],
}
