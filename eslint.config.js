import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import tseslint from 'typescript-eslint';
import { importDirection } from './scripts/import-direction.js';

const assertion = (names) => `CallExpression[callee.object.name='t'][callee.property.name=/^(${names})$/]`;
const inPattern = (names, node) =>
  ['', ' > ', ' :matches(Property, ArrayExpression) > '].map((step) =>
    step === ''
      ? `${assertion(names)} > ${node}:nth-child(2)`
      : `${assertion(names)} > :matches(ArrayExpression, ObjectExpression):nth-child(2)${step}${node}`,
  );
const EMPTY = ':matches(ArrayExpression[elements.length=0], ObjectExpression[properties.length=0])';

export default defineConfig(
  { ignores: ['dist/', 'bundle/', '.tap/'] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: {
      eqeqeq: 'error',
      'prefer-const': 'error',
      'no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
      'max-depth': ['error', 3],
      complexity: ['error', 15],
    },
  },
  {
    files: ['src/**/*.ts'],
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    plugins: { keelhook: { rules: { 'import-direction': importDirection } } },
    rules: {
      'keelhook/import-direction': 'error',
      'max-lines': ['error', 300],
      'no-unused-vars': 'off',
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_' }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true, allowBoolean: true }],
    },
  },
  {
    files: ['{examples,templates}/**/*.ts'],
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      'no-unused-vars': 'off',
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
      '@typescript-eslint/no-floating-promises': [
        'error',
        { allowForKnownSafeCalls: [{ from: 'package', package: 'node:test', name: 'test' }] },
      ],
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_' }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true, allowBoolean: true }],
    },
  },
  {
    // They hold wrong code on purpose, so the rules that need types are left to the compiler.
    files: ['test/types/**/*.ts'],
    extends: [tseslint.configs.recommended],
  },
  {
    // Assertions that hold for a wrong result too.
    files: ['test/**/*.js'],
    rules: {
      'no-restricted-syntax': [
        'error',
        ...[...inPattern('has|hasStrict|match', EMPTY), ...inPattern('match', "Literal[value='']")].map((selector) => ({
          selector,
          message: 'An empty pattern matches anything; use t.strictSame.',
        })),
        {
          selector: `${assertion('rejects|throws')}:matches([arguments.length=1], [arguments.1.type='TemplateLiteral'], [arguments.1.raw=/^'/])`,
          message: "Say which error is expected. A string here is only the assertion's name.",
        },
      ],
    },
  },
  {
    // A schema's type is what its builders infer; writing it out would be a second copy of the schema.
    files: ['src/**/schema.ts', 'src/kit/pod/{fields,affinity}.ts'],
    rules: { '@typescript-eslint/explicit-function-return-type': 'off' },
  },
  {
    // The same input must give the same plan. The time arrives as `now`.
    files: ['src/operators/**/*.ts'],
    rules: {
      'no-restricted-properties': [
        'error',
        { object: 'Date', property: 'now' },
        { object: 'Math', property: 'random' },
        { object: 'process', property: 'env' },
      ],
      'no-restricted-syntax': ['error', "NewExpression[callee.name='Date'][arguments.length=0]"],
    },
  },
);
