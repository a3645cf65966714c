import { join } from 'node:path';
import { Linter } from 'eslint';
import t from 'tap';
import { ROOT } from '#support/paths.js';
import { importDirection } from '../../scripts/import-direction.js';

function faultsOf(file, code) {
  const config = {
    files: ['**/*.ts'],
    plugins: { own: { rules: { direction: importDirection } } },
    rules: { 'own/direction': 'error' },
  };
  return new Linter({ cwd: ROOT }).verify(code, config, join(ROOT, 'src', file)).map(({ message }) => message);
}

t.test('the lint rule holds imports to one direction', async (t) => {
  for (const [file, code, ...faults] of [
    ['server/a.ts', "import '../hooks/b.ts'"],
    ['operators/index.ts', "import './presto/index.ts'"],
    ['cluster/a.ts', "import '@kubernetes/client-node'"],
    ['kit/pod/a.ts', "import '../base/b.ts'"],
    ['operators/x/a.ts', "import '../../kit/index.ts'"],
    ['kit/pod/a.ts', "import '../../hooks/b.ts'", 'kit/pod may not import hooks'],
    ['kit/base/a.ts', "import '../kube/b.ts'", 'kit/base may not import kit/kube'],
    ['hooks/a.ts', "import '../admission/b.ts'", 'hooks may not import admission'],
    ['unlisted/a.ts', "import '../hooks/b.ts'", 'unlisted may not import hooks'],
    ['cli/a.ts', "import '../testing/index.ts'", 'only tests may import testing'],
    ['operators/x/a.ts', "import '../../kit/base/json.ts'", 'an operator may import only kit/index.ts'],
    ['hooks/a.ts', "await import('../server/b.ts')", 'hooks may not import server'],
    ['server/a.ts', "export * from '../operators/index.ts'", 'server may not import operators'],
    ['operators/x/a.ts', "import '../presto/b.ts'", 'an operator may not import another, nor the list of them'],
    ['hooks/a.ts', "import '@kubernetes/client-node'", 'only cluster may load @kubernetes/client-node'],
  ]) {
    t.strictSame(faultsOf(file, code), faults, `${file}: ${code}`);
  }
});

t.test('the package exports its public API, and nothing else', async (t) => {
  const { operators, defineOperator } = await import('keelhook');
  t.ok(operators.some(({ type }) => type.kind === 'PrestoCluster'));
  t.type(defineOperator, 'function');
  await t.rejects(import('keelhook/dist/index.js'), /ERR_PACKAGE_PATH_NOT_EXPORTED|not defined by "exports"/);
});
