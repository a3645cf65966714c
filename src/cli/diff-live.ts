import { liveObjects } from '../admin/live-objects.ts';
import type { AdminApi } from '../cluster/admin-api.ts';
import { KeelhookError } from '../kit/base/errors.ts';
import { toJson } from '../kit/base/exact-json.ts';
import type { Operator } from '../kit/contract/operator.ts';
import type { Served } from '../kit/contract/policy.ts';
import { DEFAULT_NAMESPACE } from '../manifests/target.ts';
import { type FileDocument, inNamespace, readDocuments } from '../yaml/documents.ts';
import { connect, type ResourceFlags } from './cluster.ts';
import { type DiffFlags, printDiff } from './diff-files.ts';
import { readInputs } from './inputs.ts';
import { installationIn } from './installation.ts';
import { type SelectionFlags, selectOperators } from './selection.ts';

export interface LiveFlags extends SelectionFlags, DiffFlags, ResourceFlags {
  readonly keelhookNamespace?: string;
}

/** Prints what applying the manifests would do, and returns the exit code. What they lack is not deleted. */
export async function diffLive(all: readonly Served[], path: string, flags: LiveFlags): Promise<number> {
  const { api, namespace: usual } = await connect(flags);
  const namespace = flags.namespace || usual;
  const { documents, failures } = await readInputs([path], { namespace });
  const operators = await asInstalled(api, all, flags);
  const live = await liveObjects(
    api,
    operators,
    documents.map(({ object }) => object),
  );
  for (const cause of live.unread) console.error(`warning: ${cause}`);
  const asDocuments = (objects: readonly object[]): FileDocument[] =>
    objects
      .flatMap((object) => readDocuments(Buffer.from(toJson(object)), '<cluster>'))
      .map((document) => inNamespace(document, namespace));
  const old = { documents: asDocuments([...live.replaced, ...live.readers]), failures: [] };
  const edited = { documents: [...documents, ...asDocuments(live.readers)], failures };
  return printDiff(operators, old, edited, flags.output, asDocuments(live.around));
}

/** A setting can decide whether an edit deletes data. */
async function asInstalled(api: AdminApi, all: readonly Served[], flags: LiveFlags): Promise<readonly Operator[]> {
  const given = selectOperators(all, flags);
  const { keelhookNamespace: namespace = DEFAULT_NAMESPACE } = flags;
  let cause = `there is no Deployment of Keelhook in the namespace ${namespace}`;
  try {
    const { operators, image } = await installationIn(api, all, { ...flags, namespace });
    if (image !== undefined) return operators;
  } catch (error) {
    if (!(error instanceof KeelhookError)) throw error;
    cause = error.message;
  }
  console.error(`warning: the installed settings are unknown, so only those of --set count: ${cause}`);
  return given;
}
