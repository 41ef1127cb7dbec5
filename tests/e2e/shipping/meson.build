e2e_tests += {
  'shipping': [
    'completion',
    'docs',
    'installed',
    'interface',
    'man_pages',
    'releases',
    'subproject',
  ],
}
