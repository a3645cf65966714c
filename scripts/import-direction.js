// The ESLint rule that keeps imports under src/ pointing one way.
import { dirname, join, relative, resolve, sep } from 'node:path';

const SOURCE = join(import.meta.dirname, '..', 'src');

/** A folder may import those in later rows. */
const LAYERS = [
  ...[
    ['cli', 'index.ts'],
    ['server'],
    ['admin'],
    ['manifests'],
    ['pki'],
    ['testing'],
    ['preview'],
    ['model'],
    ['yaml'],
  ],
  ...[
    ['admission', 'hooks', 'cluster'],
    ['operators'],
    ['kit/public.ts'],
    ['kit/index.ts'],
    ['kit/workload'],
    ['kit/pod'],
  ],
  ...[['kit/contract'], ['kit/schema'], ['kit/kube'], ['kit/base']],
];

function placeOf(file) {
  const [first, second] = relative(SOURCE, file).split(sep);
  const folder = first === 'kit' ? `kit/${second}` : first;
  return { folder, row: LAYERS.findIndex((row) => row.includes(folder)), kind: second };
}

function faultOfPath(importer, specifier) {
  const [from, to] = [placeOf(importer), placeOf(resolve(dirname(importer), specifier))];
  if (from.folder === to.folder) {
    const crossesKinds = from.folder === 'operators' && from.kind !== 'index.ts' && from.kind !== to.kind;
    return crossesKinds ? 'an operator may not import another, nor the list of them' : undefined;
  }
  if (to.folder === 'testing') return 'only tests may import testing';
  if (from.folder === 'operators')
    return to.folder === 'kit/index.ts' ? undefined : 'an operator may import only kit/index.ts';
  const isAllowed = from.row >= 0 && to.row > from.row && (to.folder !== 'operators' || from.row === 0);
  return isAllowed ? undefined : `${from.folder} may not import ${to.folder}`;
}

function faultOfPackage(importer, specifier, isTypeOnly) {
  const isClient = specifier.startsWith('@kubernetes/client-node');
  if (!isClient || isTypeOnly || placeOf(importer).folder === 'cluster') return undefined;
  return 'only cluster may load @kubernetes/client-node';
}

export const importDirection = {
  meta: { type: 'problem', schema: [] },
  create(context) {
    const check = ({ source, importKind }) => {
      const specifier = source?.value;
      if (typeof specifier !== 'string') return;
      const message = specifier.startsWith('.')
        ? faultOfPath(context.filename, specifier)
        : faultOfPackage(context.filename, specifier, importKind === 'type');
      if (message !== undefined) context.report({ node: source, message });
    };
    return { 'ImportDeclaration, ImportExpression, ExportNamedDeclaration, ExportAllDeclaration': check };
  },
};
