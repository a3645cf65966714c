import { debianProgram } from '../programs.js';

const { KEELHOOK_TEST_EXPORTER: given } = process.env;

export const exporter = given
  ? { path: given, install: async () => false }
  : debianProgram('prometheus-redis-exporter');
