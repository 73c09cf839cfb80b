import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['target/', '**/build/', '**/oh_modules/', '**/.hvigor/'] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.nodeBuiltin },
    rules: {
      eqeqeq: 'error',
      'no-var': 'error',
      'object-shorthand': 'error',
      'prefer-const': 'error',
    },
  },
  { files: ['crates/server/page/*.mjs', 'tests/page*.test.mjs'], languageOptions: { globals: globals.browser } },
];
